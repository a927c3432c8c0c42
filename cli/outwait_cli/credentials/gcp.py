"""Google's application default credentials: the file that a variable names, or the one that gcloud saves.

`google.auth.default()` is not called, because it also runs gcloud and calls Google's and AWS's metadata
addresses. google-auth says here where the file is, and makes the credentials when they are used.
"""

import os
from pathlib import Path
from typing import Any

from google.auth import _cloud_sdk, environment_vars

from outwait.errors import InvalidRequest
from outwait_cli.credentials.files import first_present, read_mapping

ADVICE = "Run `gcloud auth application-default login`, or name a key's file in GOOGLE_APPLICATION_CREDENTIALS"
_LONGEST_PATH = 1024


def find() -> dict[str, Any]:
    named = os.environ.get(environment_vars.CREDENTIALS)
    # CI systems often put the key itself there, which an error about a missing file would print.
    if named and ("{" in named or len(named) > _LONGEST_PATH):
        raise InvalidRequest("GOOGLE_APPLICATION_CREDENTIALS is not the name of a file.", f"{ADVICE}.")
    path = (
        Path(named) if named else first_present([Path(_cloud_sdk.get_application_default_credentials_path())])
    )
    return {"default": {"credentials": read_mapping(path)}} if path else {}
