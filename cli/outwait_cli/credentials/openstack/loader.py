"""openstacksdk's loader, with the two rules that the `openstack` command adds to it.

Variables and the keys beside `auth` override what is in it. With identity API version 3, a domain that is
not given is the default one.
"""

import logging
import warnings
from pathlib import Path
from typing import Any

from keystoneauth1.loading import get_plugin_options
from openstack.config.loader import OpenStackConfig
from openstack.exceptions import ConfigException

from outwait.errors import InvalidRequest
from outwait.providers.openstack.connection import (
    APPLICATION_CREDENTIAL,
    OpenStackConnection,
    meant_as_safeguard,
)
from outwait_cli.credentials.files import read_mapping

_LOGIN_OPTIONS = {
    kind: [option.dest for option in get_plugin_options(kind)]
    for kind in ("password", APPLICATION_CREDENTIAL)
}
# The command lets these variables override an entry, beside those of the login.
_OVERRIDING = {
    *("auth_type", "region_name", "interface", "cacert", "cert", "key"),
    *("default_domain", "identity_api_version", "service_provider"),
}
# These count only when the variables are the whole connection.
_WITHOUT_AN_ENTRY = {
    "endpoint_type",
    "insecure",
    "compute_endpoint_override",
    "load_balancer_endpoint_override",
}
_SECRETS = ("password", "application_credential_secret")
_DEFAULTS = (("interface", "public"), ("verify", True))
_SERVICES = ("compute", "load-balancer")

# The loader's warning about a broken file quotes the line, which may hold a password.
logging.getLogger("openstack.config").propagate = False
warnings.filterwarnings("ignore", module="openstack")


class Loader(OpenStackConfig):
    def __init__(self, files: list[str], secure: list[str], vendor: list[str]) -> None:
        self.names: list[str] = []
        try:
            super().__init__(files, vendor, secure_files=secure, override_defaults=None, load_envvars=False)
        except (ConfigException, AttributeError, TypeError, ValueError) as error:
            raise _refusal("clouds.yaml", error) from None
        # With a default of its own, an entry's `auth_type: password` could not be told from none at all.
        del self.defaults["auth_type"]

    def connection(self, entry: str | None, variables: dict[str, str]) -> dict[str, Any]:
        """Only the fields that Outwait needs, so that a pushed connection carries no leftover secret."""
        used = _OVERRIDING.union(*_LOGIN_OPTIONS.values(), () if entry else _WITHOUT_AN_ENTRY)
        legacy = {name.replace("tenant", "project"): value for name, value in variables.items()}
        overrides: dict[str, Any] = {
            name: value for name, value in (legacy | variables).items() if name in used
        }
        subject = f"The entry {entry} of clouds.yaml" if entry else "The OS_* variables"
        try:
            cloud = self.get_one(entry or "", validate=False, **overrides)
            places = [(cloud.get_region_name(each), cloud.get_interface(each)) for each in _SERVICES]
            endpoints = {
                f"{each.replace('-', '_')}_endpoint_override": cloud.get_endpoint(each) for each in _SERVICES
            }
        except OSError:
            message = (
                f"{subject} has a `profile` that its vendor publishes online, and it could not be fetched."
            )
            raise InvalidRequest(
                message, "Try again, or give auth.auth_url in place of the profile."
            ) from None
        except (ConfigException, AttributeError, LookupError, TypeError, ValueError) as error:
            raise _refusal(subject, error) from None
        if places[0] != places[1]:
            hint = "Write an entry for each service, with a plain region_name and interface."
            raise InvalidRequest(
                f"{subject} has one region or interface for Nova and another for Octavia.", hint
            )
        region, interface = places[0]
        known = {*OpenStackConnection.model_fields, "profile", "service_provider"}
        fields = {
            name: value for name, value in cloud.config.items() if name in known or meant_as_safeguard(name)
        }
        fields |= {"region_name": region, "interface": interface, **endpoints}
        # A blank `allow` stays, so that it is refused and not taken for no limit.
        given = {name: value for name, value in fields.items() if value not in (None, "") or name == "allow"}
        return {name: value for name, value in given.items() if (name, value) not in _DEFAULTS}

    def auth_config_hook(self, config: dict[str, Any]) -> dict[str, Any]:
        """The loader calls this once it has merged the profile, the files, the region and the variables."""
        auth = config["auth"]
        for name in set().union(*_LOGIN_OPTIONS.values()):
            auth[name] = config.pop(name, None) or auth.get(name)
        has_no_other_use = not any(auth[name] for name in ("password", "project_id", "project_name"))
        if not config["auth_type"] and auth["application_credential_secret"] and has_no_other_use:
            config["auth_type"] = APPLICATION_CREDENTIAL
        by_password = config["auth_type"] != APPLICATION_CREDENTIAL
        if by_password and config.get("identity_api_version") == "3":
            for domain in ("user_domain", "project_domain"):
                if not auth[f"{domain}_name"]:
                    auth[f"{domain}_id"] = auth[f"{domain}_id"] or config.get("default_domain", "default")
        options = _LOGIN_OPTIONS["password" if by_password else APPLICATION_CREDENTIAL]
        return config | {"auth": {name: auth[name] for name in options if auth[name]}}

    def _load_yaml_json_file(self, filelist: list[str]) -> tuple[str, dict[str, Any]] | tuple[None, None]:
        """The loader skips a file that it cannot parse, and so could log in to the next file's cloud."""
        if not filelist:
            return None, None
        first = Path(filelist[0])
        typed = read_mapping(first)
        self.names += [name for name in read_mapping(first, "clouds") if name not in self.names]
        path, parsed = super()._load_yaml_json_file(filelist)
        if path and not first.samefile(path):
            message = f"{first}: the openstack command cannot read this file, and would use {path}"
            raise InvalidRequest(message, "Save it as plain YAML or JSON in UTF-8.")
        return filelist[0], _with_secrets_as_typed(parsed or typed, typed)


def _with_secrets_as_typed(parsed: Any, typed: Any) -> Any:
    """YAML reads the password 0123 as the number 83. No login could use that, so the text is kept."""
    if not (isinstance(parsed, dict) and isinstance(typed, dict)):
        return parsed
    return {
        str(key): typed.get(key) if key in _SECRETS else _with_secrets_as_typed(value, typed.get(str(key)))
        for key, value in parsed.items()
    }


def _refusal(subject: str, error: Exception) -> InvalidRequest:
    # Other errors come from a value of the wrong shape, and may quote it. So may the part after a brace.
    reason = (
        str(error).partition("{")[0] if isinstance(error, ConfigException) else "a value has the wrong form"
    )
    return InvalidRequest(f"{subject}: {reason}", "Correct it, until `openstack token issue` accepts it too.")
