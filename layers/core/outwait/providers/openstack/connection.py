"""An OpenStack connection is one entry of clouds.yaml."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, model_validator

from outwait.connections import BaseUrl, Connection, Secret
from outwait.fields import Model, Text, field_error, suggest
from outwait.http import Tls

# Unknown keys are ignored, so a misspelling of one of these would remove a safeguard without a word.
_GUARDS = ("allow", "cacert")


def _pem(value: object) -> object:
    if not isinstance(value, str) or "-----BEGIN" in value:
        return value
    try:
        return Path(value).expanduser().read_text() if value else None
    except (OSError, ValueError, RuntimeError):
        # The message does not quote the value, which may be a damaged private key.
        raise ValueError("is neither PEM text nor a file that can be read here") from None


def _interface(value: object) -> object:
    return value.removesuffix("URL") if isinstance(value, str) else value


def _or_legacy(name: str, legacy: str, default: object = None) -> Any:
    return Field(default, validation_alias=AliasChoices(name, legacy))


class Auth(Model):
    model_config = ConfigDict(extra="ignore", str_strip_whitespace=False)

    auth_url: BaseUrl
    username: Text | None = None
    user_id: Text | None = None
    password: Secret | None = None
    project_name: Text | None = _or_legacy("project_name", "tenant_name")
    project_id: Text | None = _or_legacy("project_id", "tenant_id")
    user_domain_name: Text | None = None
    user_domain_id: Text | None = None
    project_domain_name: Text | None = None
    project_domain_id: Text | None = None
    domain_name: Text | None = _or_legacy("domain_name", "default_domain_name")
    domain_id: Text | None = _or_legacy("domain_id", "default_domain_id")
    application_credential_id: Text | None = None
    application_credential_name: Text | None = None
    application_credential_secret: Secret | None = None

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        if self.application_credential_secret:
            if not (self.application_credential_id or self.application_credential_name):
                raise field_error("application_credential_id", "is required with the secret; add it")
        elif not self.password:
            raise field_error("password", "is required; add it, or application_credential_secret")
        elif not (self.project_id or self.project_name):
            raise field_error("project_name", "is required with a password; add it, or project_id")
        by_id = self.application_credential_secret and self.application_credential_id
        if not (by_id or self.username or self.user_id):
            raise field_error("username", "is required; add it, or user_id")
        return self


class OpenStackConnection(Connection):
    """Keys that only other clients need, such as identity_api_version, are ignored."""

    model_config = ConfigDict(extra="ignore")
    provider = "openstack"

    auth: Auth
    auth_type: Literal["password", "v3password", "v3applicationcredential"] | None = None
    region_name: Text | None = Field(None, description="Needed if the catalog has several regions")
    interface: Annotated[Literal["public", "internal", "admin"], BeforeValidator(_interface)] = _or_legacy(
        "interface", "endpoint_type", "public"
    )
    compute_endpoint_override: BaseUrl | None = None
    load_balancer_endpoint_override: BaseUrl | None = None
    cacert: Annotated[str | None, BeforeValidator(_pem)] = Field(None, description="A path, or PEM text")
    cert: Annotated[str | None, BeforeValidator(_pem)] = Field(None, description="A path, or PEM text")
    key: Annotated[Secret | None, BeforeValidator(_pem)] = Field(None, description="A path, or PEM text")
    verify: bool = True
    insecure: bool = False

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        for name in map(str, entry.keys() - cls.model_fields.keys()):
            if difflib.get_close_matches(name.lower(), _GUARDS, cutoff=0.8):
                raise field_error(name, f"unknown field; {suggest(name, _GUARDS)}")
        # Files that dashboards generate leave the region empty on a cloud with only one.
        return {**entry, "region_name": entry.get("region_name") or None}

    @property
    def tls(self) -> Tls:
        key = self.key.get_secret_value() if self.key else None
        return Tls(verify=self.verify and not self.insecure, ca=self.cacert, cert=self.cert, key=key)
