"""--local: the embedded engine, real clouds, the real clock, and records in SQLite."""

import secrets
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from outwait import runtime
from outwait.connections import ConnectionSource
from outwait.errors import InvalidRequest
from outwait.storage.sqlite import SqliteStore
from outwait.transport import Tls
from outwait_cli.backends.aws_profile import lazy_session
from outwait_cli.backends.backend import Backend
from outwait_cli.engine.timekeeping import RealTime


@contextmanager
def open_local(
    connections: ConnectionSource, state_dir: Path, logs: TextIO | None = None
) -> Iterator[Backend]:
    """Leaving the block, as on Ctrl-C, stops what still runs and frees its leases."""
    try:
        store = SqliteStore(state_dir)
    except (OSError, sqlite3.Error) as error:
        raise InvalidRequest(
            f"Cannot keep records in {state_dir}: {error}", "Give another --state-dir."
        ) from None
    services = runtime.standalone(store, connections, aws_session=lazy_session(), logs=logs)
    # OpenSSL reads the trusted certificates without the interpreter's lock, so it can do that while the
    # engine's modules load. If it fails, the first call meets the same error and reports it.
    loader = ThreadPoolExecutor(1)
    loader.submit(services.http.get, Tls())
    loader.shutdown(wait=False)
    from outwait_cli.backends.embedded import Handlers
    from outwait_cli.engine.engine import Engine

    handlers, time = Handlers(lambda _: services), RealTime()
    engine = Engine(time, handlers)
    try:
        # Executions hold leases by their ARN, which two processes must never share.
        arns = engine.create_state_machines(f"local-{secrets.token_hex(4)}")
        yield Backend(
            engine.call,
            *arns,
            time.now,
            time.pause,
            forget=engine.forget,
            runbook_arn=engine.state_machines["runbook"],
            self_service_arn=engine.state_machines["self-service"],
        )
    finally:
        handlers.shut_down(engine)
