"""Connections to providers: their TLS settings, their reuse, and the limits on each call."""

import socket
import ssl
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import httpx

from outwait.errors import InvalidRequest
from outwait.limits import OUT_OF_TIME, TimeLimit, read_body

# The request extension that holds a function which gives the time left for the call.
SECONDS_LEFT = "seconds_left"
_USUAL_SECONDS = 120
_MOST_IDLE_POOLS = 64


@dataclass(frozen=True)
class Tls:
    """Certificates are PEM text."""

    verify: bool = True
    ca: str | None = None
    cert: str | None = None
    key: str | None = field(default=None, repr=False)
    # The name that the server's certificate must have, if it is not the URL's host.
    server_name: str | None = None

    def context(self) -> ssl.SSLContext:
        try:
            if self.verify and self.ca:
                context = ssl.create_default_context(cadata=self.ca)
                # Python 3.13's strict default refuses many private CAs that every other client accepts.
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            else:
                context = httpx.create_ssl_context(verify=self.verify)
            if self.cert:
                with tempfile.NamedTemporaryFile("w") as chain:
                    chain.write(f"{self.cert}\n{self.key or ''}")
                    chain.flush()
                    context.load_cert_chain(chain.name, password="")
        except (ssl.SSLError, TypeError, ValueError):
            raise InvalidRequest(
                "The connection's cacert, cert or key cannot be read.", "Give each as unencrypted PEM."
            ) from None
        return context


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """It keeps none. Even looking for them takes a tenth of a call's processor time."""


class _Client(httpx.Client):
    """Every connection shares it, so what one server sets must not go to the next."""

    cookies = _NoCookies()  # type: ignore[override]


class HttpClients:
    """Connections that outlive an invocation, with one client for each TLS setting."""

    def __init__(self, transport: httpx.BaseTransport | None = None) -> None:
        self._transport = transport
        self._clients: dict[Tls, httpx.Client] = {}
        self._lock = threading.Lock()

    def get(self, tls: Tls) -> httpx.Client:
        with self._lock:
            if tls not in self._clients:
                make = (
                    partial(_Client, transport=self._transport)
                    if self._transport
                    else partial(_Client, verify=tls.context())
                )
                self._clients[tls] = _Client(transport=_BoundedTransport(make, tls.server_name))
            return self._clients[tls]


@dataclass
class _Pool:
    client: httpx.Client
    sockets: list[socket.socket] = field(default_factory=list)


class _BoundedTransport(httpx.BaseTransport):
    """Reads each reply within the limits of time and size, on a connection pool that no other call is using.

    Threads must not share an httpx pool. Above 20 connections it closes idle ones, even one that it has just
    given to another thread. That thread's call then fails or, if the socket's number is reused at once, waits
    on the wrong socket for its whole timeout.
    """

    def __init__(self, make_client: Callable[[], httpx.Client], server_name: str | None = None) -> None:
        self._make_client = make_client
        self._server_name = server_name
        self._idle: list[_Pool] = []

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if self._server_name:
            request.extensions["sni_hostname"] = self._server_name
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = _Pool(self._make_client())
        limit = TimeLimit(request.extensions.get(SECONDS_LEFT, lambda: _USUAL_SECONDS))
        try:
            with limit:
                return _exchange(pool, request, limit)
        except (TimeoutError, httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
            if limit.is_up:
                raise httpx.ReadTimeout(OUT_OF_TIME) from None
            raise
        except zlib.error as error:
            raise httpx.DecodingError(str(error)) from None
        finally:
            if len(self._idle) < _MOST_IDLE_POOLS:
                self._idle.append(pool)
            else:
                pool.client.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().client.close()


def _exchange(pool: _Pool, request: httpx.Request, limit: TimeLimit) -> httpx.Response:
    def watch_new_socket(event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            pool.sockets.append(info["return_value"].get_extra_info("socket"))
            limit.watch(pool.sockets[-1])

    # httpx does not say which open connection it reuses, so all of this pool's are watched.
    pool.sockets = [each for each in pool.sockets if each.fileno() >= 0]
    for each in pool.sockets:
        limit.watch(each)
    request.extensions["trace"] = watch_new_socket
    with closing(pool.client.send(request, stream=True)) as response:
        # httpx would decompress each chunk whole, and 64 KB can hold 64 MB.
        headers, status = response.headers.copy(), response.status_code
        chunks = cast("Iterable[bytes]", response.stream)
        content = read_body(chunks, status, headers.pop("Content-Encoding", ""), limit)
    return httpx.Response(status, headers=headers, content=content, extensions=response.extensions)
