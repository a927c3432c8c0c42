"""The REST-JSON protocol: the method and path name the action, and bodies are JSON."""

import json
import re
from collections.abc import Mapping
from typing import Any

import httpx

from outwait_sandbox.clouds.aws.service import AwsError, Document


class RestJson:
    def __init__(self, routes: Mapping[str, str]) -> None:
        """By action, a route as AWS's models give it: "GET /clusters/{name}"."""
        self._routes = {
            action: re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", route))
            for action, route in routes.items()
        }

    def parse(self, request: httpx.Request) -> tuple[str, Mapping[str, Any]]:
        for action, route in self._routes.items():
            if found := route.fullmatch(f"{request.method} {request.url.path}"):
                return action, {
                    **request.url.params,
                    **json.loads(request.content or "{}"),
                    **found.groupdict(),
                }
        return "", {}

    def success(self, action: str, document: Document) -> httpx.Response:
        return httpx.Response(200, json=document)

    def failure(self, error: AwsError) -> httpx.Response:
        headers = {"x-amzn-ErrorType": error.code}
        return httpx.Response(error.status, json={"message": error.message}, headers=headers)
