"""Octavia's defaults and checks for a listener's fields."""

from ipaddress import ip_network
from typing import Any

from outwait_sandbox.clouds.openstack.exchange import Refusal

TRANSPORTS = {
    "HTTP": "TCP",
    "HTTPS": "TCP",
    "TERMINATED_HTTPS": "TCP",
    "PROMETHEUS": "TCP",
    "TCP": "TCP",
    "UDP": "UDP",
    "SCTP": "SCTP",
}

_TLS_DEFAULTS: dict[str, Any] = {
    "tls_ciphers": "TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256",
    "tls_versions": ["TLSv1.2", "TLSv1.3"],
    "alpn_protocols": ["h2", "http/1.1", "http/1.0"],
}
_DEFAULTS: dict[str, Any] = {
    "name": "",
    "description": "",
    "admin_state_up": True,
    "connection_limit": -1,
    "default_pool_id": None,
    "insert_headers": {},
    "timeout_client_data": 50000,
    "timeout_member_connect": 5000,
    "timeout_member_data": 50000,
    "timeout_tcp_inspect": 0,
    "tags": [],
    "allowed_cidrs": None,
    "default_tls_container_ref": None,
    "sni_container_refs": [],
    "client_authentication": "NONE",
    "client_ca_tls_container_ref": None,
    "client_crl_container_ref": None,
    "hsts_max_age": None,
    "hsts_include_subdomains": False,
    "hsts_preload": False,
    **dict.fromkeys(_TLS_DEFAULTS),
}


def created(given: dict[str, Any]) -> dict[str, Any]:
    _refuse_unknown(given, {"protocol", "protocol_port"})
    protocol, port = given.get("protocol"), given.get("protocol_port")
    if protocol not in TRANSPORTS:
        raise _invalid("protocol", protocol, f"one of: {', '.join(TRANSPORTS)}")
    if not isinstance(port, int) or not 1 <= port <= 65535:
        raise _invalid("protocol_port", port, "between 1 and 65535")
    defaults = _DEFAULTS | (_TLS_DEFAULTS if protocol == "TERMINATED_HTTPS" else {})
    settings = _checked(defaults | {name: value for name, value in given.items() if value is not None})
    if protocol == "TERMINATED_HTTPS" and not _has_certificate(settings):
        raise _failure(f"An SNI or default certificate container reference must be provided for {protocol}.")
    return settings


def updated(settings: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    _refuse_unknown(given, set())
    if given.get("client_authentication", "") is None and not settings["client_ca_tls_container_ref"]:
        raise _failure("Client authentication setting None requires a client CA container reference.")
    # Null restores the default, except that it disables the listener and leaves the tags alone.
    cleared = _DEFAULTS | _TLS_DEFAULTS | {"admin_state_up": False, "tags": settings["tags"]}
    changes = {name: cleared[name] if value is None else value for name, value in given.items()}
    return _checked(settings | changes)


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    protocol = settings["protocol"]
    if settings["connection_limit"] < -1:
        raise _invalid("connection_limit", settings["connection_limit"], "greater or equal to -1")
    if _has_certificate(settings) and protocol not in ("TERMINATED_HTTPS", "PROMETHEUS"):
        raise _failure(f"Certificate container references are not allowed on {protocol} protocol listeners.")
    if settings["insert_headers"] and protocol not in ("HTTP", "TERMINATED_HTTPS"):
        raise _failure(f"{protocol} protocol listener does not support header insertion.")
    if settings["hsts_max_age"] is not None and protocol != "TERMINATED_HTTPS":
        raise _failure("The HSTS feature can only be used for listeners using the TERMINATED_HTTPS protocol.")
    needs_ca = settings["client_authentication"] != "NONE" or settings["client_crl_container_ref"]
    if needs_ca and not settings["client_ca_tls_container_ref"]:
        raise _failure("Client authentication requires a client CA container reference.")
    if [] in (settings["tls_versions"], settings["alpn_protocols"]):
        raise _failure("Empty list. Either specify at least one value or remove this parameter.")
    cidrs = [ip_network(cidr, strict=False) for cidr in settings["allowed_cidrs"] or []]
    if any(cidr.version != 4 for cidr in cidrs):
        raise _failure("CIDR IP version incompatible with all VIPs IP version.")
    return settings | {"allowed_cidrs": sorted(map(str, cidrs)) or None}


def _has_certificate(settings: dict[str, Any]) -> bool:
    return bool(settings["default_tls_container_ref"] or settings["sni_container_refs"])


def _refuse_unknown(given: dict[str, Any], also_known: set[str]) -> None:
    if unknown := sorted(given.keys() - _DEFAULTS.keys() - also_known):
        raise Refusal(400, f"Unknown attribute for argument listener_.listener: {', '.join(unknown)}")


def _invalid(field: str, value: object, rule: str) -> Refusal:
    return Refusal(
        400, f"Invalid input for field/attribute {field}. Value: '{value}'. Value should be {rule}"
    )


def _failure(reason: str) -> Refusal:
    return Refusal(400, f"Validation failure: {reason}")
