"""Access tokens from google-auth, whose calls go through our HTTP client."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl

from google.auth import transport
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError
from pydantic import AliasChoices, BaseModel, Field

from outwait.context import Context
from outwait.errors import AccessDenied, InvalidRequest, Transient
from outwait.http import Api
from outwait.providers.gcp.connection import AwsExternalAccount, GcpConnection, ServiceAccountKey
from outwait.providers.gcp.errors import stated_reason

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
# Tokens last an hour. google-auth's own expiry is not used, since it reads the system's clock and not ours.
_KEPT_FOR = timedelta(minutes=55)


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    expires_at: datetime


class _Grant(BaseModel):
    token: str = Field(min_length=1, validation_alias=AliasChoices("access_token", "accessToken"))


def log_in(connection: GcpConnection, context: Context) -> Token:
    given = connection.credentials
    credentials = _with_key(given) if isinstance(given, ServiceAccountKey) else _keyless(given, context)
    try:
        credentials.refresh(_Request(context.api("Google's login", connection)))
    except (GoogleAuthError, TypeError, ValueError):
        raise Transient("Google's login gave a token without a readable lifetime") from None
    return Token(str(credentials.token), context.now() + _KEPT_FOR)


def _with_key(key: ServiceAccountKey) -> Credentials:
    from google.oauth2 import service_account

    try:
        signer = _signer(key.private_key.get_secret_value(), key.private_key_id)
    except (TypeError, ValueError):
        raise InvalidRequest(
            "The connection's credentials.private_key is not an RSA key in PEM.",
            "Copy the key file's JSON unchanged, with the line breaks in private_key.",
        ) from None
    return service_account.Credentials(signer, key.client_email, key.token_uri, scopes=_SCOPES)


@lru_cache(maxsize=32)
def _signer(private_key: str, key_id: str | None) -> Any:
    """It is cached, because parsing and checking an RSA key takes longer than the login itself."""
    from google.auth.crypt import RSASigner

    return RSASigner.from_string(private_key, key_id)


def _keyless(account: AwsExternalAccount, context: Context) -> Credentials:
    from outwait.providers.gcp.keyless import aws_backed_credentials

    return aws_backed_credentials(account, _SCOPES, context.services)


class _Request(transport.Request):
    """It raises our errors for a failing status. Given the status, google-auth would sleep and try again."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def __call__(
        self,
        url: str,
        method: str = "GET",
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
        **_: Any,
    ) -> Any:
        # The signed proof is a secret too, since whoever holds it can exchange it for a token.
        for name, value in parse_qsl((body or b"").decode()):
            if name in ("assertion", "subject_token"):
                self._api.redactor.learn(value)
        reply = self._api.send(method, url, write=False, headers=headers, content=body)
        if reply.status in (400, 401, 403) or reply.is_missing:
            hint = (
                "Check that the key still exists or, for a keyless login, that the pool trusts this AWS role."
            )
            raise AccessDenied(reply.explain(stated_reason(reply)), hint)
        if reply.status != 200:
            raise reply.error(stated_reason(reply))
        # Impersonation gets two tokens in turn, and both must be kept out of messages.
        self._api.redactor.learn(reply.parse(_Grant).token)
        return SimpleNamespace(status=200, headers=reply.response.headers, data=reply.response.content)
