"""OVH_* and ovh.conf, as OVHcloud's CLI reads them. Its Python library is no help, as it has no profiles."""

import configparser
import os
from itertools import chain
from pathlib import Path
from typing import Any

from outwait.errors import InvalidRequest
from outwait.fields import quoted
from outwait_cli.credentials.files import variables
from outwait_cli.documents import decode

ADVICE = (
    "Set OVH_ENDPOINT, OVH_APPLICATION_KEY, OVH_APPLICATION_SECRET and OVH_CONSUMER_KEY, or write ~/.ovh.conf"
)
SYSTEM_FILE = Path("/etc/ovh.conf")
_KEYS = ("application_key", "application_secret", "consumer_key")
_CLIENT = ("client_id", "client_secret")
_PROFILE = "profile:"


def find() -> dict[str, Any]:
    """Each endpoint's section and each profile by name, and as `default` what OVHcloud's CLI would use."""
    files, given = _read_files(), variables("OVH_")
    general = files.pop("default", {})
    endpoint = general.get("endpoint") or "ovh-eu"
    found: dict[str, Any] = {
        name.removeprefix(_PROFILE): {"endpoint": section.get("endpoint") or endpoint, **keys}
        if name.startswith(_PROFILE)
        else {"endpoint": name, **keys}
        for name, section in files.items()
        if (keys := _credentials(section)) and "/" not in name and name != f"{_PROFILE}default"
    }
    profile = given.get("profile") or general.get("profile") or "default"
    if profile == "default":
        endpoint = given.get("endpoint") or endpoint
        section = files.get(endpoint, {})
    elif section := files.get(_PROFILE + profile, {}):
        endpoint = given.get("endpoint") or section.get("endpoint") or endpoint
    else:
        known = [name.removeprefix(_PROFILE) for name in files if name.startswith(_PROFILE)]
        hint = f"Correct OVH_PROFILE, or `profile` under [default]. Found: {', '.join(known) or 'none'}."
        raise InvalidRequest(f"The OVHcloud profile {quoted(profile)} is not in ovh.conf.", hint)
    if "access_token" in given:
        hint = "Unset it, and give an OAuth2 client or the three keys."
        raise InvalidRequest("OVH_ACCESS_TOKEN is set, and Outwait cannot log in with such a token.", hint)
    # Variables that choose one way to log in set aside the file's credentials for the other.
    ways = [way for way in (_KEYS, _CLIENT) if given.keys() & way] or [_KEYS, _CLIENT]
    keys = {name: value for name, value in _credentials(section | given).items() if name in chain(*ways)}
    return {"default": {"endpoint": endpoint, **keys}, **found} if keys else found


def _credentials(values: dict[str, str]) -> dict[str, str]:
    return {name: values[name] for name in _KEYS + _CLIENT if values.get(name)}


def _read_files() -> dict[str, dict[str, str]]:
    files = configparser.RawConfigParser(inline_comment_prefixes=(";", "#"))
    # Later files override earlier ones, key by key.
    for path in (SYSTEM_FILE, Path.home() / ".ovh.conf", Path("ovh.conf")):
        if not os.access(path, os.R_OK):
            continue
        try:
            # Stripped, since the parser would take an indented key for more of the value above it.
            files.read_file(map(str.strip, decode(path.read_bytes()).splitlines()))
        except (OSError, UnicodeDecodeError, configparser.Error) as error:
            # The parser's own message would quote the line.
            hint = "Write [sections] of key=value lines in UTF-8, and give each key once."
            raise InvalidRequest(f"{path}{_line_of(error)}: not a valid INI file", hint) from None
    return {
        name: {key: value.strip("\"'") for key, value in files[name].items()} for name in files.sections()
    }


def _line_of(error: Exception) -> str:
    line = getattr(error, "lineno", None) or next((line for line, _ in getattr(error, "errors", ())), None)
    return f", line {line}" if line else ""
