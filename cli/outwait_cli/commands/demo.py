"""outwait demo."""

from typer import Exit

from outwait_cli.running.mode import AsJson


def demo(as_json: AsJson = False) -> None:
    """Show every operation and one scheduled night.

    It runs in a sandbox of its own, so it needs no account, reaches no cloud and leaves nothing behind.

    \b
    Example:
      outwait demo
    """
    from outwait_sandbox.demo import give_tour

    if not give_tour(as_json=as_json):
        raise Exit(1)
