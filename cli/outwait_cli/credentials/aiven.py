"""AIVEN_AUTH_TOKEN as `avn` reads it, AIVEN_TOKEN as Terraform does, or the token that `avn` saves."""

from pathlib import Path
from typing import Any

from outwait_cli import terminal
from outwait_cli.credentials.files import first_present, read_mapping, variables

ADVICE = "Set AIVEN_AUTH_TOKEN or AIVEN_TOKEN, or run `avn user login`"


def find() -> dict[str, Any]:
    given = variables("AIVEN_")
    if len({given[name] for name in ("auth_token", "token") if name in given}) > 1:
        terminal.warn("AIVEN_AUTH_TOKEN and AIVEN_TOKEN differ. The first is used, as `avn` does.")
    token = given.get("auth_token") or given.get("token") or _saved_token(given)
    endpoint = {"endpoint": f"{given['web_url'].rstrip('/')}/v1"} if "web_url" in given else {}
    return {"default": {"token": token, **endpoint}} if token else {}


def _saved_token(given: dict[str, str]) -> object:
    folder = Path(given.get("config_dir") or Path.home() / ".config" / "aiven")
    path = first_present([Path(given.get("credentials_file") or folder / "aiven-credentials.json")])
    return read_mapping(path).get("auth_token") if path else None
