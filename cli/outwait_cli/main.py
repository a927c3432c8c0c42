"""The `outwait` command. Commands import what they need when they run, which keeps start-up short."""

import copy
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from outwait.errors import Internal, OutwaitError, ProviderFailed, Transient
from outwait_cli import terminal
from outwait_cli.commands import (
    cluster,
    connections,
    demo,
    describe,
    discover,
    doctor,
    executions,
    history,
    run,
    sandbox,
)
from outwait_cli.documents.refusals import Refusals

FAILED, REFUSED, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(demo.demo)
app.command()(run.run)
app.command()(describe.validate)
app.command()(describe.operations)
app.command()(describe.schema)
app.command()(discover.discover)
app.command()(run.sweep)
app.command()(executions.executions)
app.command()(history.report)
app.command()(doctor.doctor)
cluster.app.command()(history.history)
app.add_typer(cluster.app, name="cluster")
app.add_typer(connections.app, name="connections")
app.add_typer(sandbox.app, name="sandbox")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        terminal.write(f"outwait {version('outwait')}")
        raise typer.Exit


@app.callback()
def outwait(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run slow cloud operations to a verified end, and hibernate clusters at night.

    Exit status: 0 all succeeded, 1 something failed or timed out, 2 refused before anything ran.

    \b
    Example:
      outwait demo
    """


def _narrowed_to(name: str | None) -> typer.Typer:
    """The application with only that command, if it has one. typer builds all of them before it runs any."""
    narrowed = copy.copy(app)
    narrowed.registered_groups = [group for group in app.registered_groups if group.name == name]
    narrowed.registered_commands = [
        each for each in app.registered_commands if each.callback and each.callback.__name__ == name
    ]
    return narrowed if narrowed.registered_groups or narrowed.registered_commands else app


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit status."""
    try:
        _narrowed_to(arguments[0] if arguments else None)(list(arguments), prog_name="outwait")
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
