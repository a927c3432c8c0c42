"""The batch endpoint: HTTP requests as the parts of one multipart/mixed body."""

import re
from collections.abc import Callable
from email.parser import Parser

import httpx

from outwait_sandbox.clouds.gcp.errors import ApiError

PATH = "/batch/compute/v1"

_MOST_CALLS = 1000
_BOUNDARY = "batch_pK7JBAk73-E=_AA5eFwv4m2Q="
_REQUEST_LINE = re.compile(r"([A-Z]+) (?:https?://[^/]+)?(/\S*)")


def unpack(batch: httpx.Request) -> list[tuple[str, httpx.Request]]:
    """Each part's Content-ID and request. Parts inherit the batch's Authorization."""
    message = Parser().parsestr(
        f"Content-Type: {batch.headers.get('Content-Type')}\r\n\r\n{batch.content.decode()}"
    )
    parts = list(message.walk())[1:]
    if message.get_content_type() != "multipart/mixed" or message.defects or not parts:
        raise ApiError(400, "badRequest", "Failed to parse the batch request.")
    if len(parts) > _MOST_CALLS:
        raise ApiError(400, "badRequest", f"A batch holds at most {_MOST_CALLS} calls.")
    origin = f"{batch.url.scheme}://{batch.url.netloc.decode()}"
    calls = []
    for part in parts:
        text = str(part.get_payload())
        line = _REQUEST_LINE.match(text)
        if part.get_content_type() != "application/http" or not line:
            raise ApiError(400, "badRequest", "Each part of a batch must be an application/http request.")
        own = re.search(r"(?im)^authorization: *([^\r\n]*)", text)
        headers = {"Authorization": own[1] if own else batch.headers.get("Authorization", "")}
        content_id = " ".join(part.get("Content-ID", "").split()).strip("<>")
        calls.append((content_id, httpx.Request(line[1], origin + line[2], headers=headers)))
    return calls


def answer(batch: httpx.Request, answer_one: Callable[[httpx.Request], httpx.Response]) -> httpx.Response:
    parts = []
    for content_id, request in unpack(batch):
        response = answer_one(request)
        parts.append(
            f"--{_BOUNDARY}\r\nContent-Type: application/http\r\nContent-ID: <response-{content_id}>\r\n\r\n"
            f"HTTP/1.1 {response.status_code} {response.reason_phrase}\r\n"
            f"Content-Type: application/json; charset=UTF-8\r\n\r\n{response.text}\r\n"
        )
    # Google promises no order, so callers must go by Content-ID.
    body = "".join(reversed(parts)) + f"--{_BOUNDARY}--\r\n"
    return httpx.Response(200, text=body, headers={"Content-Type": f"multipart/mixed; boundary={_BOUNDARY}"})
