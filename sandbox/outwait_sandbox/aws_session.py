"""A boto3 session whose requests go to a function and never to a socket."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import boto3
import botocore.loaders
import botocore.session
import httpx
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.exceptions import ConnectionClosedError, EndpointConnectionError
from urllib3 import HTTPResponse

from outwait_cli.engine.seams import REGION

# Nothing of the user's own AWS set-up may reach the sandbox: no profile, file or endpoint.
_ISOLATED: dict[str, Any] = {
    "profile": (None, None, None, None),
    "config_file": (None, None, "", None),
    "credentials_file": (None, None, "", None),
    "ignore_configured_endpoint_urls": (None, None, True, None),
    "request_checksum_calculation": (None, None, "when_required", None),
    "defaults_mode": (None, None, "legacy", None),
}


def routed_session(answer: Callable[[httpx.Request], httpx.Response], account: str) -> boto3.Session:
    """The emulator takes a twelve-digit access key as the account."""

    def send(request: AWSPreparedRequest, **_: Any) -> AWSResponse:
        body = request.body.read() if hasattr(request.body, "read") else request.body  # type: ignore[union-attr]
        headers = [(name, value) for name, value in request.headers.items() if name != "Expect"]
        try:
            response = answer(httpx.Request(request.method, request.url, headers=headers, content=body))  # type: ignore[arg-type]
        except httpx.ConnectError:
            raise EndpointConnectionError(endpoint_url=request.url) from None
        except httpx.TransportError:
            raise ConnectionClosedError(endpoint_url=request.url) from None
        raw = HTTPResponse(io.BytesIO(response.content), preload_content=False)
        return AWSResponse(request.url, response.status_code, dict(response.headers), raw)  # type: ignore[arg-type]

    core = botocore.session.Session(session_vars=_ISOLATED)
    core.register_component("data_loader", _shared_loader())
    core.register("before-send", send)  # type: ignore[arg-type]
    return boto3.Session(account, "made-up", region_name=REGION, botocore_session=core)


@cache
def _shared_loader() -> botocore.loaders.Loader:
    """Sessions share one loader, because parsing the service models is the slowest part of making one."""
    return botocore.loaders.Loader()
