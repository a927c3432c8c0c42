"""outwait doctor."""

from typing import TYPE_CHECKING

from typer import Exit

from outwait.wording import counted
from outwait_cli import terminal
from outwait_cli.running.mode import AsJson, Mode, StackName

if TYPE_CHECKING:
    from outwait_cli.doctor.findings import Finding

_MARKS = {
    "ok": ("✓", "bold green"),
    "warning": ("!", "bold yellow"),
    "skipped": ("-", "dim"),
    "failed": ("✗", "bold red"),
    "denied": ("?", "bold red"),
}


def doctor(stack: StackName = None, as_json: AsJson = False) -> None:
    """Check that a deployed stack works, and say what to do if not.

    It checks the version, schedules, last sweep and alert subscribers, runs an execution, and has the stack
    log in with each connection and read each cluster. It changes no cloud resource and raises no alert.

    \b
    Example:
      outwait doctor --stack outwait
    """
    from outwait_cli.backends.stack import backend_of, find_stack
    from outwait_cli.doctor.checkup import check_stack

    mode = Mode(stack=stack)
    mode.require_stack("The doctor checks a deployed stack")
    found = find_stack(str(mode.stack_name()))
    failures = 0
    for finding in check_stack(found, backend_of(found)):
        failures += finding.fails
        if as_json:
            terminal.write_json(vars(finding))
        else:
            _show(finding)
    if not as_json:
        summary = f"{counted(failures, 'check')} did not pass." if failures else "No check failed."
        terminal.say((summary, "bold"))
    if failures:
        raise Exit(1)


def _show(finding: "Finding") -> None:
    terminal.say(_MARKS[finding.status], " ", (f"{finding.check:<10}", "bold"), "  ", finding.message)
    if finding.hint:
        terminal.say(finding.hint, indent=4)
