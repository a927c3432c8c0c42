"""Google's token endpoints: for a key, a person's login, an AWS identity and impersonation."""

import base64
import json
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote

import httpx
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from outwait.clock import rfc3339
from outwait_sandbox.clouds.fleet import digest
from outwait_sandbox.clouds.gcp.errors import ApiError
from outwait_sandbox.clouds.gcp.state import PROJECT, PROJECT_NUMBER, GcpState

ACCOUNT = f"outwait@{PROJECT}.iam.gserviceaccount.com"
AUDIENCE = (
    f"//iam.googleapis.com/projects/{PROJECT_NUMBER}/locations/global"
    "/workloadIdentityPools/aws/providers/outwait"
)
PERSON = "developer@example.com"
KEY_PATH = "/token"
EXCHANGE_PATH = "/v1/token"
IMPERSONATION_PATH = f"/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken"
PATHS = (KEY_PATH, EXCHANGE_PATH, IMPERSONATION_PATH)

_AWS_TOKEN_TYPE = "urn:ietf:params:aws:token-type:aws4_request"
_CLOUD_PLATFORM = "https://www.googleapis.com/auth/cloud-platform"
_COMPUTE_SCOPES = {_CLOUD_PLATFORM, "https://www.googleapis.com/auth/compute"}
_LIFETIME = timedelta(hours=1)
_USER_GRANT = {
    "client_id": "sandbox.apps.googleusercontent.com",
    "client_secret": "sandbox-client-secret",
    "refresh_token": "1//sandbox-refresh-token",
}


@cache
def _generated_key() -> str:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(pem, pkcs8, serialization.NoEncryption()).decode()


def service_account_key(state: GcpState, origin: str) -> dict[str, Any]:
    state.private_key = state.private_key or _generated_key()
    return {
        "type": "service_account",
        "project_id": PROJECT,
        "private_key_id": digest(ACCOUNT)[:40],
        "private_key": state.private_key,
        "client_email": ACCOUNT,
        "token_uri": origin + KEY_PATH,
    }


def external_account(origin: str, *, impersonate: bool) -> dict[str, Any]:
    return {
        "type": "external_account",
        "audience": AUDIENCE,
        "subject_token_type": _AWS_TOKEN_TYPE,
        "token_url": origin + EXCHANGE_PATH,
        "credential_source": {"environment_id": "aws1", "url": f"{origin}/security-credentials"},
        **({"service_account_impersonation_url": origin + IMPERSONATION_PATH} if impersonate else {}),
    }


def user_login(origin: str, *, impersonate: bool) -> dict[str, Any]:
    """As gcloud saves it, except that gcloud's file has no token_uri."""
    login = {"type": "authorized_user", **_USER_GRANT, "account": "", "token_uri": origin + KEY_PATH}
    impersonating = {
        "type": "impersonated_service_account",
        "service_account_impersonation_url": origin + IMPERSONATION_PATH,
        "source_credentials": login,
        "delegates": [],
    }
    return impersonating if impersonate else login


def check_bearer(state: GcpState, now: datetime, request: httpx.Request) -> None:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    expiry = token.rpartition(".")[2]
    if not expiry.isdecimal() or token != _token(state, int(expiry)) or int(expiry) <= now.timestamp():
        raise ApiError(401, "authError", "Request had invalid authentication credentials.")


def answer(state: GcpState, now: datetime, request: httpx.Request) -> httpx.Response:
    token = _token(state, int((now + _LIFETIME).timestamp()))
    if request.url.path == IMPERSONATION_PATH:
        check_bearer(state, now, request)
        if (permission := "iam.serviceAccounts.getAccessToken") in state.denied:
            raise ApiError(403, "forbidden", f"Permission '{permission}' denied on resource.")
        return httpx.Response(200, json={"accessToken": token, "expireTime": rfc3339(now + _LIFETIME)})
    form = dict(parse_qsl(request.content.decode()))
    if (request.url.path, form.get("grant_type")) == (KEY_PATH, "refresh_token"):
        return _refresh(form, token)
    try:
        problem = _assertion_problem(state, form) if request.url.path == KEY_PATH else _exchange_problem(form)
    except InvalidSignature:
        problem = "Invalid JWT Signature."
    except (KeyError, TypeError, ValueError):
        problem = "The request is malformed."
    if problem:
        return httpx.Response(400, json={"error": "invalid_grant", "error_description": problem})
    return httpx.Response(200, json={"access_token": token, "expires_in": 3599, "token_type": "Bearer"})


def _refresh(form: dict[str, str], token: str) -> httpx.Response:
    if not _USER_GRANT.items() <= form.items():
        refusal = {"error": "invalid_grant", "error_description": "Token has been expired or revoked."}
        return httpx.Response(400, json=refusal)
    parts = {"alg": "RS256"}, {"email": PERSON}, "unsigned"
    identity = ".".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts
    )
    grant = {"access_token": token, "expires_in": 3599, "token_type": "Bearer", "id_token": identity}
    return httpx.Response(200, json=grant)


def _token(state: GcpState, expiry: int) -> str:
    return f"ya29.{digest(state.token_generation, expiry)[:32]}.{expiry}"


def _assertion_problem(state: GcpState, form: dict[str, str]) -> str | None:
    signed, _, signature = form["assertion"].rpartition(".")
    header, claims = (json.loads(_decode(part)) for part in signed.split("."))
    if form["grant_type"] != "urn:ietf:params:oauth:grant-type:jwt-bearer" or header["alg"] != "RS256":
        return "Unsupported grant type or algorithm."
    pem = (state.private_key or _generated_key()).encode()
    key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    if claims["iss"] != ACCOUNT or not isinstance(key, rsa.RSAPrivateKey):
        return "Invalid grant: account not found"
    key.public_key().verify(_decode(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
    if claims["aud"] != "https://oauth2.googleapis.com/token":
        return "Invalid JWT: Failed audience check."
    # Google's libraries sign with the system's time, so only the length of the validity can be checked.
    if not 0 < claims["exp"] - claims["iat"] <= _LIFETIME.total_seconds():
        return "Invalid JWT: Token must be a short-lived token (60 minutes)."
    return None if _COMPUTE_SCOPES & set(claims["scope"].split()) else "Invalid OAuth scope."


def _exchange_problem(form: dict[str, str]) -> str | None:
    """Google has AWS check the signature. Here only the shape of the signed request is checked."""
    expected = {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "subject_token_type": _AWS_TOKEN_TYPE,
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "audience": AUDIENCE,
    }
    if wrong := [name for name, value in expected.items() if form[name] != value]:
        return f"Invalid value for {wrong[0]}."
    signed = json.loads(unquote(form["subject_token"]))
    headers = {header["key"].lower(): header["value"] for header in signed["headers"]}
    asks_identity = signed["url"].startswith(f"https://{headers['host']}?Action=GetCallerIdentity")
    is_signed = headers["authorization"].startswith("AWS4-HMAC-SHA256 ") and "x-amz-date" in headers
    if not (asks_identity and is_signed and headers["x-goog-cloud-target-resource"] == AUDIENCE):
        return "The subject token is not a signed GetCallerIdentity request for this audience."
    return None if form.get("scope") else "A scope is required."


def _decode(part: str) -> bytes:
    return base64.urlsafe_b64decode(part + "==")
