"""The `outwait` command. Commands import what they need when they run, which keeps start-up short."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

import typer

from outwait.errors import Internal, OutwaitError, ProviderFailed, Transient
from outwait_cli import terminal
from outwait_cli.application import build_app
from outwait_cli.application import outwait as outwait  # The first release had it here.
from outwait_cli.documents.refusals import Refusals

FAILED, REFUSED, INTERRUPTED = 1, 2, 130


def __getattr__(name: str) -> typer.Typer:
    """`app` is the application with all of its commands, which is built only on request."""
    if name != "app":
        raise AttributeError(name)
    return build_app()


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit status."""
    try:
        build_app(arguments[0] if arguments else None)(list(arguments), prog_name="outwait")
    except SystemExit as end:
        return int(end.code or 0)
    except OutwaitError as error:
        terminal.complain(error)
        return REFUSED
    except Refusals as refusals:
        terminal.complain(*refusals.errors)
        return REFUSED
    except Transient as fault:
        terminal.complain(ProviderFailed(fault.message, "Try again."))
    except Exception as error:
        if os.environ.get("OUTWAIT_DEBUG"):
            raise
        # Any other exception's text might quote a secret.
        cause = f" ({error.strerror})" if isinstance(error, OSError) else ""
        hint = "Running the command again is safe. Set OUTWAIT_DEBUG=1 for a traceback to report."
        terminal.complain(Internal(f"Outwait met an unexpected {type(error).__name__}{cause}.", hint))
    return FAILED


def main() -> None:
    # SIGTERM is treated as Ctrl-C, so that a cancelled CI job frees its leases too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    echo_was_off = terminal.echo_is_off()
    status = execute(sys.argv[1:])
    if status == INTERRUPTED:
        # A prompt that was abandoned in another thread never puts the terminal right.
        if terminal.echo_is_off() and not echo_was_off:
            terminal.turn_echo_on()
        # A normal exit waits for every thread pool, whose calls may be stuck on a slow provider.
        # Nothing is left unwritten, since each line is flushed as it is printed.
        os._exit(status)
    # This spares the interpreter a last collection of memory that is about to be returned anyway.
    gc.freeze()
    sys.exit(status)
