"""The tree of commands, and the options that come before them."""

from importlib import import_module
from typing import Annotated

import typer

from outwait_cli import terminal

# Each command's module, in the order of the help. A module that has an `app` is a group of commands.
_MODULES = {
    "demo": "demo",
    "run": "run",
    "validate": "describe",
    "operations": "describe",
    "schema": "describe",
    "discover": "discover",
    "sweep": "run",
    "executions": "executions",
    "report": "history",
    "doctor": "doctor",
    "cluster": "cluster",
    "connections": "connections",
    "sandbox": "sandbox",
}


def build_app(first_argument: str | None = None) -> typer.Typer:
    """If the argument names a command, the others are left out, since typer builds all before it runs any."""
    app = typer.Typer(
        callback=outwait,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in [first_argument] if first_argument in _MODULES else _MODULES:
        module = import_module(f"outwait_cli.commands.{_MODULES[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        terminal.write(f"outwait {version('outwait')}")
        raise typer.Exit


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
