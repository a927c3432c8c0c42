"""clouds.yaml and OS_*, as the `openstack` command reads them. openstacksdk's loader gives them meaning."""

import os
from functools import cache, partial
from pathlib import Path
from typing import Any

import platformdirs

from outwait.errors import InvalidRequest
from outwait.fields import quoted
from outwait_cli.credentials.files import variables

ADVICE = "Source an openrc file, or name an entry of clouds.yaml in OS_CLOUD or in `connection`"
SYSTEM_FOLDER = Path("/etc/openstack")


def find() -> dict[str, Any]:
    """Each entry under its own name. `default` is OS_CLOUD's, or the variables', or the only entry."""
    given = variables("OS_")
    files = _files("clouds", given.get("client_config_file"))
    secure = _files("secure", given.get("client_secure_file"))
    if not (files or secure or "cloud" in given or "auth_url" in given):
        return {}
    # openstacksdk takes over a second to import, so only those who use OpenStack wait for it.
    from outwait_cli.credentials.openstack.loader import Loader

    loader = Loader(files, secure, _files("clouds-public"))
    names, chosen = loader.names, given.get("cloud")
    if chosen and chosen not in names:
        hint = f"Unset it, or choose among: {', '.join(names) or 'none; no clouds.yaml was found'}."
        raise InvalidRequest(f"OS_CLOUD is {quoted(chosen)}, which clouds.yaml lacks.", hint)
    # The variables are left out of other entries, or a forgotten openrc would turn `prod` into `dev`.
    found = {name: cache(partial(loader.connection, name, given if name == chosen else {})) for name in names}
    if chosen or "auth_url" in given or len(names) == 1:
        entry = chosen or (None if "auth_url" in given else names[0])
        found["default"] = cache(partial(loader.connection, entry, given))
    return found


def _files(stem: str, named: str | None = None) -> list[str]:
    """The readable files of this name, in openstacksdk's order. It fixes its own list as it is imported."""
    if named and not os.access(named, os.R_OK):
        # openstacksdk would go on to the next file, which may be for another cloud.
        raise InvalidRequest(f"{named}: no such file can be read", "Correct or unset OS_CLIENT_*_FILE.")
    platform = platformdirs.PlatformDirs("openstack", "OpenStack", multipath=True)
    home = Path(os.environ.get("SNAP_REAL_HOME") or Path.home())
    folders = (
        ".",
        platform.user_config_dir,
        home / ".config/openstack",
        platform.site_config_dir,
        SYSTEM_FOLDER,
    )
    usual = (str(Path(folder, stem + suffix)) for folder in folders for suffix in (".yaml", ".yml", ".json"))
    return [path for path in dict.fromkeys((named, *usual)) if path and os.access(path, os.R_OK)]
