"""The format of Google's batch endpoint: each call, and each answer, is a part of a multipart/mixed body."""

import re
from collections.abc import Sequence
from email.parser import Parser

import httpx

_BOUNDARY = "outwait-batch"
CONTENT_TYPE = f"multipart/mixed; boundary={_BOUNDARY}"

_ANSWER = re.compile(r"\s*HTTP/[\d.]+ (\d{3})\b[^\r\n]*(.*?)(?:\r?\n\r?\n(.*))?", re.DOTALL)
_RETRY_AFTER = re.compile(r"^(Retry-After): *([0-9]+)", re.IGNORECASE | re.MULTILINE)
_CONTENT_ID = re.compile(r"<?response-(\d{1,4})>?")


def pack(method: str, targets: Sequence[str]) -> str:
    """Each target is an encoded path and query."""
    parts = (
        f"--{_BOUNDARY}\r\nContent-Type: application/http\r\nContent-ID: <{number}>\r\n\r\n"
        f"{method} {target} HTTP/1.1\r\nContent-Length: 0\r\n\r\n\r\n"
        for number, target in enumerate(targets)
    )
    return "".join(parts) + f"--{_BOUNDARY}--\r\n"


def unpack(response: httpx.Response) -> dict[int, httpx.Response]:
    """The answers that can be read, by the position of their call. They may come in any order."""
    message = Parser().parsestr(
        f"Content-Type: {response.headers.get('Content-Type')}\r\n\r\n{response.text}"
    )
    answers = {}
    for part in message.walk():
        number = _CONTENT_ID.fullmatch(part.get("Content-ID", "").strip())
        if number and (answer := _ANSWER.fullmatch(str(part.get_payload()))):
            headers = dict(_RETRY_AFTER.findall(answer[2]))
            answers[int(number[1])] = httpx.Response(int(answer[1]), headers=headers, text=answer[3])
    return answers
