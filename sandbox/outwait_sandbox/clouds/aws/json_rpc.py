"""AWS's JSON 1.1 protocol: the action in a header, and JSON both ways."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import httpx

from outwait_sandbox.clouds.aws.service import AwsError, Document

_HEADERS = {"Content-Type": "application/x-amz-json-1.1"}


class JsonRpc:
    def __init__(self, message_field: str) -> None:
        """Services differ in whether an error has a `message` or a `Message`."""
        self._message_field = message_field

    def parse(self, request: httpx.Request) -> tuple[str, Mapping[str, Any]]:
        try:
            parameters = json.loads(request.content or b"{}")
        except ValueError:
            return "", {}
        return request.headers.get("X-Amz-Target", "").rpartition(".")[2], parameters

    def success(self, action: str, document: Document) -> httpx.Response:
        return httpx.Response(200, text=json.dumps(document, default=datetime.timestamp), headers=_HEADERS)

    def failure(self, error: AwsError) -> httpx.Response:
        body = {"__type": error.code, self._message_field: error.message}
        return httpx.Response(error.status, text=json.dumps(body), headers=_HEADERS)


def page_of(items: list[Any], size: int, token: str | None, bad_token: str) -> tuple[list[Any], str | None]:
    """One page and the next one's token. `bad_token` is the service's code for a token that it never gave."""
    if token and not token.isdecimal():
        raise AwsError(bad_token, "Invalid token specified.")
    end = int(token or 0) + size
    return items[end - size : end], str(end) if end < len(items) else None
