"""Keystone v3: logins, tokens and the catalog."""

from datetime import timedelta
from typing import Any

import httpx

from outwait_sandbox.clouds.openstack.exchange import Exchange, Refusal
from outwait_sandbox.clouds.openstack.state import PROJECT_ID, USER_ID

REGION = "RegionOne"
USERNAME = PROJECT_NAME = "sandbox"
PASSWORD = "sandbox-password"
CREDENTIAL_ID = "7a4d2c9e6b1f4083a5d7c3e8f0b29641"
CREDENTIAL_SECRET = "sandbox-credential-secret"

_DOMAIN = {"id": "default", "name": "Default"}
_TITLES = {400: "Bad Request", 401: "Unauthorized", 404: "Not Found"}
_UNAUTHORIZED = "The request you have made requires authentication."
_TIME = "%Y-%m-%dT%H:%M:%S.000000Z"


def envelope(refusal: Refusal) -> dict[str, Any]:
    return {"error": {"code": refusal.status, "title": _TITLES[refusal.status], "message": refusal.message}}


def authenticate(exchange: Exchange) -> None:
    expires = exchange.state.tokens.get(exchange.request.headers.get("X-Auth-Token", ""))
    if expires is None or expires <= exchange.now:
        raise Refusal(401, _UNAUTHORIZED)


def answer(exchange: Exchange, path: list[str]) -> httpx.Response:
    if (exchange.request.method, path) != ("POST", ["v3", "auth", "tokens"]):
        raise Refusal(404, "The resource could not be found.")
    try:
        auth = exchange.body()["auth"]
        scoped = _check(auth)
    except (KeyError, TypeError) as error:
        raise Refusal(400, f"Expecting to find {error} in the request.") from None

    state, now = exchange.state, exchange.now
    secret = f"gAAAAA{state.new_id().replace('-', '')}"
    expires = now + timedelta(seconds=state.token_seconds)
    state.tokens = {token: end for token, end in state.tokens.items() if end > now} | {secret: expires}
    token = {
        "methods": auth["identity"]["methods"],
        "user": {"id": USER_ID, "name": USERNAME, "domain": _DOMAIN},
        "issued_at": now.strftime(_TIME),
        "expires_at": expires.strftime(_TIME),
    }
    if scoped:
        token["project"] = {"id": PROJECT_ID, "name": PROJECT_NAME, "domain": _DOMAIN}
        token["catalog"] = _catalog(exchange)
    return httpx.Response(201, json={"token": token}, headers={"X-Subject-Token": secret})


def _check(auth: dict[str, Any]) -> bool:
    """Refuse wrong credentials, and say whether the token is for a project."""
    identity = auth["identity"]
    if identity["methods"] == ["application_credential"]:
        credential = identity["application_credential"]
        if "scope" in auth:
            raise Refusal(401, "Application credentials cannot request a scope.")
        known = (
            credential["id"] == CREDENTIAL_ID
            if "id" in credential
            else credential["name"] == "outwait" and _names(credential["user"], USER_ID, USERNAME)
        )
        if not known or credential["secret"] != CREDENTIAL_SECRET:
            raise Refusal(401, _UNAUTHORIZED)
        return True
    user = identity["password"]["user"]
    if not _names(user, USER_ID, USERNAME) or user["password"] != PASSWORD:
        raise Refusal(401, _UNAUTHORIZED)
    if "scope" in auth and not _names(auth["scope"]["project"], PROJECT_ID, PROJECT_NAME):
        raise Refusal(401, _UNAUTHORIZED)
    return "scope" in auth


def _names(reference: dict[str, Any], id: str, name: str) -> bool:
    if "id" in reference:
        return bool(reference["id"] == id)
    return bool(reference["name"] == name and reference["domain"].items() <= _DOMAIN.items())


def _catalog(exchange: Exchange) -> list[dict[str, Any]]:
    services = [
        ("identity", "keystone", "/identity/v3"),
        ("compute", "nova", f"/compute{exchange.state.nova_catalog_suffix}"),
        ("load-balancer", "octavia", f"/load-balancer{exchange.state.octavia_catalog_suffix}"),
    ]
    return [
        {
            "type": kind,
            "name": name,
            "endpoints": [
                {"interface": "public", "region_id": REGION, "region": REGION, "url": exchange.origin + path}
            ],
        }
        for kind, name, path in services
    ]
