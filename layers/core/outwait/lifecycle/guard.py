"""Whatever an operation decides, nothing succeeds or is sent while an earlier write is in doubt."""

from pydantic_core import to_jsonable_python

from outwait.lifecycle.operation import Act, Decision, Done, Situation, Wait
from outwait.lifecycle.record import Attempt


def guarded(decision: Decision, situation: Situation) -> Decision:
    blocking: list[str] = []
    if isinstance(decision, Done):
        blocking = list(situation.unsettled)
    elif isinstance(decision, Act):
        if _would_repeat(decision, situation.own_attempt):
            return wait_instead(decision, f"the {decision.action} to show")
        blocking = [
            subject
            for subject in decision.subjects
            if subject in situation.unsettled
            and not _is_safe_repeat(decision, situation.attempts.get(subject))
        ]
    return wait_instead(decision, situation.unsettled[blocking[0]]) if blocking else decision


def wait_instead(decision: Decision, reason: str) -> Wait:
    return Wait(reason, warnings=decision.warnings, documents=decision.documents)


def _would_repeat(step: Act, own: Attempt | None) -> bool:
    """The provider took this very write, so sending it again could do it twice. Time out instead."""
    if own is None or own.state not in ("landed", "lapsed") or own.action != step.action:
        return False
    # The stored details have been through JSON, which turns a tuple into a list.
    return all(own.details.get(name) == value for name, value in to_jsonable_python(step.details).items())


def _is_safe_repeat(step: Act, attempt: Attempt | None) -> bool:
    return (
        step.repeats_safely
        and attempt is not None
        and (attempt.state, attempt.action) == ("unknown", step.action)
        and attempt.details == step.details_of(attempt.subject)
    )
