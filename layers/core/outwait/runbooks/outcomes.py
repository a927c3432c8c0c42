"""What the end of an execution means for its step, and whether the step can be undone."""

from typing import Any

from outwait.context import Services
from outwait.lifecycle.decisions import Json
from outwait.lifecycle.record import Problem
from outwait.lifecycle.step_item import StepItem
from outwait.lifecycle.step_turn import may_have_changed, may_have_written
from outwait.lifecycle.undo import Change, NothingToUndo, Undo, Undoable
from outwait.registry import parse_request
from outwait.runbooks.definition import Step
from outwait.runbooks.progress import Progress, StepProgress, UndoOutcome

_MOST_WARNINGS = 20
_LONGEST_WARNING = 500


def undo_for(step: Step, item: StepItem, services: Services) -> Undo | UndoOutcome | None:
    """The request that reverses a step which wrote, or why none is safe, or None if it left nothing."""
    if item.before is None:
        return _kept("What it was like before is no longer stored.")
    if not may_have_changed(item, step.kind):
        return None
    kind, request = parse_request(item.request)
    if not issubclass(kind, Undoable):
        return _kept(f"{step.operation} cannot be undone.")
    change: Change[Any] = Change(
        request, item.before, item.output or {}, item.writes.executions, may_have_written(item, kind)
    )
    undo = kind.undo(change, services)
    if isinstance(undo, NothingToUndo) or (undo is None and item.writes.state in ("failed", "lapsed")):
        return None
    if undo is None:
        return _kept("Somebody else has changed it since, so it no longer shows what the step wrote.")
    return undo.model_copy(update={"request": {**undo.request, "connection": request.connection}})


def _kept(reason: str) -> UndoOutcome:
    return UndoOutcome(status="KEPT", reason=reason)


def note_step(
    noted: StepProgress, step: Step, item: StepItem, result: Json | None, error: Problem | None
) -> None:
    noted.status, noted.error = result["status"] if result else "FAILED", error
    # Only an execution that Finalize has closed is sure to have copied all that it wrote to the item.
    is_unaccounted = item.before is not None and (result is None or (error and error.code == "Internal"))
    wrote = bool(result and result["changed"]) or bool(is_unaccounted)
    if item.writes.state is None and result and result["changed"] and item.before is not None:
        item.writes.state = "open"
    if not error and item.writes.state == "open" and wrote:
        item.writes.state = "landed"
    noted.changed = wrote or item.writes.state is not None
    kind = step.kind
    if issubclass(kind, Undoable):
        needs_a_read = kind.settles_before_undo and (is_unaccounted or may_have_changed(item, kind))
    else:
        needs_a_read = not (item.changed_memory or item.writes.state == "landed") and bool(
            is_unaccounted or item.writes.state == "open"
        )
    noted.is_settled = not (error and needs_a_read)


def note_settling(noted: StepProgress, item: StepItem, error: Problem | None) -> None:
    noted.is_settled = True
    if error:
        noted.is_reviewed = True
        noted.undo = _kept(f"Its write has not settled, and may yet take effect. {error.message}")
    else:
        noted.changed = item.writes.state is not None


def note_undo(noted: StepProgress, summary: str, error: Problem | None, *, has_written: bool) -> None:
    noted.is_reviewed = True
    if error is None:
        noted.undo = UndoOutcome(status="UNDONE", reason=summary)
    elif error.code == "Superseded":
        noted.undo = _kept(f"{'The undo had begun, and was overtaken. ' * has_written}{error.message}")
    else:
        effect = " Its write may still take effect." if has_written and error.code != "ProviderFailed" else ""
        noted.undo = UndoOutcome(status="FAILED", reason=f"{error.code}: {error.message}{effect}")


def warn(progress: Progress, step: Step, warnings: list[str]) -> None:
    labelled = (f"{step.id}: {warning}"[:_LONGEST_WARNING] for warning in warnings)
    progress.warnings = list(dict.fromkeys((*progress.warnings, *labelled)))[:_MOST_WARNINGS]
