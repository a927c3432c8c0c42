"""How long a call may take and how much it may bring back, whatever the server does.

The timeouts of httpx and boto3 apply to each read of a socket, so a reply that drips in never trips them.
Both libraries also hold a whole reply in memory. `transport.py` and `boto_limits.py` apply these limits.
"""

import socket
import threading
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self

from outwait.errors import OutcomeUnknown, ProviderFailed, Transient

MIB = 1024 * 1024
# Parsed, a reply takes several times its size, and a function has 512 MB for several replies at once.
MOST_REPLY_BYTES = 16 * MIB

OUT_OF_TIME = "its reply was not complete when time ran out"

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_WATCHDOG_INTERVAL_SECONDS = 0.1


class _Received(threading.local):
    bytes = 0


# What this thread has read so far. It lets a list count its size across pages, whichever library reads them.
received = _Received()


class Oversized(ProviderFailed):
    """A reply or a list that is too large to hold. Asking again would bring the same."""

    default_hint = "Check the connection's endpoint. If it is right, select fewer resources."

    @property
    def code(self) -> str:
        return ProviderFailed.__name__


class ReplyTooLarge(Exception):
    def __init__(self, status: int) -> None:
        self.status = status

    def error(self, provider: str, write: bool) -> Oversized | Transient:
        message = f"{provider} answered {self.status} with more than {MOST_REPLY_BYTES // MIB} MiB."
        if write:
            return OutcomeUnknown(message)
        return Transient(message) if self.status >= 500 else Oversized(message)


class TimeLimit:
    """Ends a call when its time is up, by shutting its sockets. That wakes whatever is blocked on them.

    Leaving the call behind in a thread would be simpler, but it might then send a write long afterwards.
    """

    def __init__(self, seconds_left: Callable[[], float]) -> None:
        self._seconds_left = seconds_left
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self.has_cut = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._sockets.clear()
        _watchdog.discard(self)

    @property
    def is_up(self) -> bool:
        return self.has_cut or self._seconds_left() <= 0

    def watch(self, connection: socket.socket) -> None:
        with self._lock:
            self._sockets.append(connection)
        if self.is_up:
            self.cut()
        else:
            _watchdog.add(self, self._seconds_left())

    def cut(self) -> None:
        with self._lock:
            self.has_cut = True
            for connection in self._sockets:
                with suppress(OSError):
                    # A TLS socket's own method would also drop its TLS state under the thread that reads it.
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Watchdog:
    """Cuts the calls that are late. They share its thread, since a timer for each slows them by a fifth."""

    def __init__(self) -> None:
        self._deadlines: dict[TimeLimit, float] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def add(self, limit: TimeLimit, seconds: float) -> None:
        with self._lock:
            self._deadlines.setdefault(limit, time.monotonic() + seconds)
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def discard(self, limit: TimeLimit) -> None:
        with self._lock:
            self._deadlines.pop(limit, None)

    def _run(self) -> None:
        while True:
            time.sleep(_WATCHDOG_INTERVAL_SECONDS)
            with self._lock:
                if not self._deadlines:
                    self._thread = None
                    return
                for limit, deadline in self._deadlines.items():
                    if deadline <= time.monotonic():
                        limit.cut()


_watchdog = _Watchdog()


def read_body(chunks: Iterable[bytes], status: int, encoding: str, limit: TimeLimit) -> bytes:
    """A whole body, decompressed. Raises ReplyTooLarge, TimeoutError, or zlib.error for a damaged one."""
    body = bytearray()
    for chunk in chunks:
        if body and limit.is_up:
            raise TimeoutError
        body += chunk
        if len(body) > MOST_REPLY_BYTES:
            raise ReplyTooLarge(status)
    # A body with no stated length ends when the connection does, so one that was cut short looks complete.
    if limit.has_cut:
        raise TimeoutError
    is_compressed = body and encoding.strip().lower() in ("gzip", "x-gzip", "deflate")
    content = _decompress(body, status) if is_compressed else bytes(body)
    received.bytes += len(content)
    return content


def _decompress(body: bytearray, status: int) -> bytes:
    decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
    content = decompressor.decompress(body, MOST_REPLY_BYTES + 1)
    if len(content) > MOST_REPLY_BYTES:
        raise ReplyTooLarge(status)
    if not decompressor.eof:
        raise zlib.error("the compressed body ends early")
    return content
