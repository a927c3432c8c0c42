"""A listener's mutable fields: what users may write, and how it compares with what Octavia shows."""

from ipaddress import ip_network
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from outwait.canonical import any_case, canonical_id, canonical_network
from outwait.fields import Integer, Model, Text, as_text
from outwait.lifecycle.operation import Json
from outwait.providers.openstack.requests import Id

_Words = Annotated[str, StringConstraints(max_length=255, strip_whitespace=False), BeforeValidator(as_text)]
_Cidr = Annotated[Text, AfterValidator(lambda text: str(ip_network(text, strict=False)))]
_Milliseconds = Annotated[Integer, Field(ge=0, le=2**31 - 1)]
_Authentication = Literal["NONE", "OPTIONAL", "MANDATORY"]
# Octavia takes only these spellings. Other values are passed on, since a later release may know more.
_TlsVersion = Annotated[Text, any_case("SSLv3", "TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3")]
_Alpn = Annotated[Text, any_case("h2", "http/1.1", "http/1.0")]
_CLIENT_HEADERS = ("Verify", "Has-Cert", "DN", "CN", "SHA1", "Not-Before", "Not-After")
_Header = Annotated[
    Text,
    any_case(
        *("X-Forwarded-For", "X-Forwarded-Port", "X-Forwarded-Proto", "X-SSL-Issuer"),
        *(f"X-SSL-Client-{name}" for name in _CLIENT_HEADERS),
    ),
]
_Switch = Annotated[Text, any_case("true", "false")]


class ListenerSettings(Model):
    name: _Words | None = Field(None, description="Need not be unique")
    description: _Words | None = Field(None, description="Up to 255 characters")
    admin_state_up: bool | None = Field(None, description="False disables the listener")
    connection_limit: Annotated[Integer, Field(ge=-1)] | None = Field(None, description="-1 for no limit")
    default_pool_id: Id | None = Field(None, description="A pool of the same load balancer")
    insert_headers: dict[_Header, _Switch] | None = Field(None, description="Such as X-Forwarded-For: true")
    timeout_client_data: _Milliseconds | None = Field(None, description="Milliseconds")
    timeout_member_connect: _Milliseconds | None = Field(None, description="Milliseconds")
    timeout_member_data: _Milliseconds | None = Field(None, description="Milliseconds")
    timeout_tcp_inspect: _Milliseconds | None = Field(None, description="Milliseconds")
    tags: list[Text] | None = Field(None, description="Replaced whole")
    allowed_cidrs: list[_Cidr] | None = Field(None, description="Who may connect; empty admits everyone")
    default_tls_container_ref: Text | None = Field(None, description="The certificate, in the key manager")
    sni_container_refs: list[Text] | None = Field(None, description="More certificates, chosen by SNI")
    client_authentication: Annotated[_Authentication, any_case(*get_args(_Authentication))] | None = Field(
        None, description="Whether clients show a certificate"
    )
    client_ca_tls_container_ref: Text | None = Field(None, description="The CA of clients' certificates")
    client_crl_container_ref: Text | None = Field(None, description="That CA's revocation list")
    tls_ciphers: Annotated[str, Field(min_length=1, max_length=2048)] | None = Field(
        None, description="OpenSSL's names, joined by colons"
    )
    tls_versions: Annotated[list[_TlsVersion], Field(min_length=1)] | None = Field(
        None, description="Such as TLSv1.3"
    )
    alpn_protocols: Annotated[list[_Alpn], Field(min_length=1)] | None = Field(
        None, description="In order of preference, such as h2"
    )
    hsts_max_age: Annotated[Integer, Field(ge=0)] | None = Field(None, description="Seconds")
    hsts_include_subdomains: bool | None = Field(None, description="Needs hsts_max_age")
    hsts_preload: bool | None = Field(None, description="Needs hsts_max_age")

    def settings(self) -> Json:
        """The fields that the request names. None means the default."""
        named = self.model_dump(include=self.model_fields_set & FIELDS.keys())
        return {name: _as_set(name, value) for name, value in named.items()}


FIELDS = ListenerSettings.model_fields

_SETS = ("tags", "allowed_cidrs", "sni_container_refs", "tls_versions")
# Null does not restore these defaults, so an update sends them. Octavia would read null as false for
# admin_state_up, as no change for tags, and as a mode that needs a CA for client_authentication.
_EXPLICIT_DEFAULTS: Json = {"admin_state_up": True, "tags": [], "client_authentication": "NONE"}
_DEFAULTS: Json = {
    **_EXPLICIT_DEFAULTS,
    "name": "",
    "description": "",
    "connection_limit": -1,
    "insert_headers": {},
    "allowed_cidrs": [],
    "sni_container_refs": [],
    "hsts_include_subdomains": False,
    "hsts_preload": False,
}
# A cloud's operator can change these defaults, and the API does not show them. Octavia ships with these.
_OPERATORS_DEFAULTS: Json = {
    "timeout_client_data": 50000,
    "timeout_member_connect": 5000,
    "timeout_member_data": 50000,
    "timeout_tcp_inspect": 0,
    "tls_versions": ["TLSv1.2", "TLSv1.3"],
    "alpn_protocols": ["h2", "http/1.1", "http/1.0"],
    "tls_ciphers": None,
}


def verifiable(wanted: Json) -> Json:
    """The settings that a read can confirm, which leaves out resets to the operator's defaults."""
    return {
        name: value for name, value in wanted.items() if value is not None or name not in _OPERATORS_DEFAULTS
    }


def with_defaults(wanted: Json) -> Json:
    """A null and the default that it stands for are one target, so neither request supersedes the other."""
    return {name: _DEFAULTS.get(name) if value is None else value for name, value in wanted.items()}


def differing(wanted: Json, shown: Json) -> Json:
    return {name: value for name, value in wanted.items() if not _agrees(name, value, shown.get(name))}


def for_update(changes: Json) -> Json:
    return {name: _EXPLICIT_DEFAULTS.get(name) if value is None else value for name, value in changes.items()}


def _agrees(name: str, wanted: Any, shown: Any) -> bool:
    default = _DEFAULTS.get(name)
    if wanted is None and name in _OPERATORS_DEFAULTS:
        return _as_set(name, shown) in (None, _OPERATORS_DEFAULTS[name])
    wanted, shown = (default if value is None else _meaning(name, value) for value in (wanted, shown))
    return bool(wanted == shown)


def _meaning(name: str, value: Any) -> Any:
    """Another client may have written the value, and Octavia keeps much of its spelling."""
    match name, value:
        case "allowed_cidrs", list():
            value = [canonical_network(str(each)) for each in value]
        case "default_pool_id", str():
            value = canonical_id(value)
        case "insert_headers", dict():
            value = {header.lower(): str(switch).lower() for header, switch in value.items()}
    return _as_set(name, value)


def _as_set(name: str, value: Any) -> Any:
    return sorted(set(value)) if name in _SETS and isinstance(value, list) else value
