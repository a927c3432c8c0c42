"""ACME_TOKEN and ACME_ENDPOINT, as Acme's own tools read them."""

from typing import Any

from outwait_cli.credentials.files import variables

ADVICE = "Set ACME_TOKEN"


def find() -> dict[str, Any]:
    given = {name: value for name, value in variables("ACME_").items() if name in ("token", "endpoint")}
    return {"default": given} if "token" in given else {}
