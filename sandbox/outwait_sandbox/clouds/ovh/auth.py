"""Who may call the simulated OVHcloud API: signed keys and OAuth2 tokens."""

import base64
import hashlib
from datetime import datetime, timedelta
from urllib.parse import parse_qsl

import httpx
from pydantic import BaseModel

TIMESTAMP_TOLERANCE_SECONDS = 180


def coded_error(status: int, code: str, message: str) -> httpx.Response:
    http_code = f"{status} {httpx.codes.get_reason_phrase(status)}"
    return httpx.Response(status, json={"errorCode": code, "httpCode": http_code, "message": message})


class OvhAuth(BaseModel):
    application_key: str = "sandbox-application-key"
    application_secret: str = "sandbox-application-secret"
    consumer_key: str = "sandbox-consumer-key"
    client_id: str = "sandbox-client-id"
    client_secret: str = "sandbox-client-secret"
    # OVHcloud has two forms of error. The older one has an errorCode, and the newer one a class.
    sends_error_codes: bool = False
    token_seconds: int = 3599
    tokens: dict[str, datetime] = {}
    """Each live token and its expiry. Clear it to revoke them all."""
    tokens_issued: int = 0

    def issue_token(self, request: httpx.Request, now: datetime) -> httpx.Response:
        form = dict(parse_qsl(request.content.decode()))
        pair = f"{self.client_id}:{self.client_secret}"
        in_header = (
            request.headers.get("Authorization") == f"Basic {base64.b64encode(pair.encode()).decode()}"
        )
        in_form = f"{form.get('client_id')}:{form.get('client_secret')}" == pair
        if not (in_header or in_form):
            return _oauth_error("invalid_client", "client authentication failed")
        if form.get("grant_type") != "client_credentials":
            return _oauth_error("unsupported_grant_type", "grant_type must be client_credentials")
        if form.get("scope") != "all":
            return _oauth_error("invalid_scope", "scope must be all")
        self.tokens_issued += 1
        token = f"sandbox-access-token-{self.tokens_issued}"
        self.tokens = {known: expiry for known, expiry in self.tokens.items() if expiry > now}
        self.tokens[token] = now + timedelta(seconds=self.token_seconds)
        reply = {
            "access_token": token,
            "token_type": "Bearer",
            "expires_in": self.token_seconds,
            "scope": "all",
        }
        return httpx.Response(200, json=reply)

    def refusal(self, request: httpx.Request, now: datetime) -> httpx.Response | None:
        """The answer to a request that doesn't prove who sent it."""
        if "X-Ovh-Signature" in request.headers:
            return self._signature_refusal(request, now)
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Bearer" and self.tokens.get(token, now) > now:
            return None
        return httpx.Response(401, json={"class": "Client::Unauthorized", "message": "You must login first"})

    def _error(self, status: int, code: str, message: str) -> httpx.Response:
        if self.sends_error_codes:
            return coded_error(status, code, message)
        kind = httpx.codes.get_reason_phrase(status).replace(" ", "")
        return httpx.Response(status, json={"class": f"Client::{kind}", "message": message})

    def _signature_refusal(self, request: httpx.Request, now: datetime) -> httpx.Response | None:
        headers = request.headers
        if headers.get("X-Ovh-Application") != self.application_key:
            return self._error(403, "INVALID_KEY", "This application key is invalid")
        if headers.get("X-Ovh-Consumer") != self.consumer_key:
            return self._error(403, "NOT_CREDENTIAL", "This credential does not exist")
        stamp = headers.get("X-Ovh-Timestamp", "")
        if not stamp.isdecimal() or abs(int(stamp) - now.timestamp()) > TIMESTAMP_TOLERANCE_SECONDS:
            return self._error(400, "QUERY_TIME_OUT", "Query out of time")
        body = request.content.decode()
        signed = "+".join(
            [self.application_secret, self.consumer_key, request.method, str(request.url), body, stamp]
        )
        if headers["X-Ovh-Signature"] != "$1$" + hashlib.sha1(signed.encode()).hexdigest():
            return self._error(400, "INVALID_SIGNATURE", "Invalid signature")
        return None


def _oauth_error(error: str, description: str) -> httpx.Response:
    return httpx.Response(400, json={"error": error, "error_description": description})
