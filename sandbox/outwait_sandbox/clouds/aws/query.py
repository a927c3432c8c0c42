"""The Query protocol, and EC2's dialect of it: numbered form fields in, XML out."""

import itertools
from collections.abc import Mapping
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import httpx

from outwait_sandbox.clouds.aws.service import AwsError, Document

Form = Mapping[str, str]

_REQUEST_ID = "00000000-0000-4000-8000-000000000000"


class Query:
    list_item = "member"

    def parse(self, request: httpx.Request) -> tuple[str, Form]:
        form = {**request.url.params, **dict(parse_qsl(request.content.decode(), keep_blank_values=True))}
        return form.get("Action", ""), form

    def success(self, action: str, document: Document) -> httpx.Response:
        reply = {f"{action}Result": document or None, "ResponseMetadata": {"RequestId": _REQUEST_ID}}
        return self._xml(200, f"{action}Response", reply)

    def failure(self, error: AwsError) -> httpx.Response:
        side = "Receiver" if error.status >= 500 else "Sender"
        stated = {"Type": side, "Code": error.code, "Message": error.message}
        return self._xml(error.status, "ErrorResponse", {"Error": stated, "RequestId": _REQUEST_ID})

    def _xml(self, status: int, root: str, document: Document) -> httpx.Response:
        body = '<?xml version="1.0" encoding="UTF-8"?>\n' + self._elements({root: document})
        return httpx.Response(status, text=body, headers={"Content-Type": "text/xml;charset=UTF-8"})

    def _elements(self, value: object) -> str:
        if isinstance(value, dict):
            given = ((tag, item) for tag, item in value.items() if item is not None)
            return "".join(f"<{tag}>{self._elements(item)}</{tag}>" for tag, item in given)
        if isinstance(value, list):
            return "".join(f"<{self.list_item}>{self._elements(item)}</{self.list_item}>" for item in value)
        return str(value).lower() if isinstance(value, bool) else escape(str(value))


class Ec2Query(Query):
    list_item = "item"

    def success(self, action: str, document: Document) -> httpx.Response:
        return self._xml(200, f"{action}Response", {"requestId": _REQUEST_ID, **document})

    def failure(self, error: AwsError) -> httpx.Response:
        errors = {"Error": {"Code": error.code, "Message": error.message}}
        return self._xml(error.status, "Response", {"Errors": errors, "RequestID": _REQUEST_ID})


def numbered(form: Form, prefix: str, suffix: str = "") -> list[str]:
    """The values of PREFIX.1, PREFIX.2 and so on."""
    keys = (f"{prefix}.{number}{suffix}" for number in itertools.count(1))
    return [form[key] for key in itertools.takewhile(form.__contains__, keys)]
