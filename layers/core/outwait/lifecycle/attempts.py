"""The life of an attempt, from before its write until no read can mislead. `Attempt` has a diagram."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from outwait.clock import rfc3339
from outwait.errors import OutcomeUnknown, OutwaitError, Transient
from outwait.lifecycle.operation import (
    Accepted,
    Act,
    Ended,
    Failed,
    Irrelevant,
    Json,
    Landed,
    Outcome,
    Running,
    Verdict,
)
from outwait.lifecycle.record import Attempt, Problem, Record
from outwait.redaction import Redactor

_UNSUCCESSFUL = ("refused", "failed", "lapsed")


@dataclass(frozen=True)
class Attempts:
    """Makes and advances attempts for one execution, at one moment."""

    execution: str
    now: datetime
    # The visibility window, in seconds, of a write with these details.
    visibility_of: Callable[[Json], int]
    redactor: Redactor

    def begin(self, step: Act, record: Record, sender_deadline: datetime) -> list[Attempt]:
        """The sender may stall until its own deadline before it sends, so the window counts from then."""
        earlier = {attempt.subject: attempt for attempt in record.attempts}
        faults = {a.subject: a.temporary_fault for a in record.attempts if a.execution == self.execution}
        visible_by = sender_deadline + timedelta(seconds=self.visibility_of(step.details))
        return [
            Attempt(
                subject=subject,
                execution=self.execution,
                action=step.action,
                details=step.details_of(subject),
                sent_at=self.now,
                state="unknown",
                visible_by=visible_by,
                previous=self._last_landed(earlier.get(subject)),
                # If time runs out during a retry, this still says why it was needed.
                temporary_fault=faults.get(subject),
            )
            for subject in step.subjects
        ]

    def answered(self, attempt: Attempt, outcome: Outcome, *, is_repeat: bool) -> Attempt:
        if isinstance(outcome, Accepted):
            return _with(
                attempt, state="accepted", task=outcome.task, visible_by=self._window_from_now(attempt)
            )
        # The refusal of a repeat says nothing about the unanswered write before it.
        if is_repeat or isinstance(outcome, OutcomeUnknown):
            return _with(attempt, **self._reasons(outcome))
        return self._unsuccessful(attempt, "refused", outcome)

    def settle(self, record: Record, judge: Callable[[Attempt], Verdict]) -> dict[str, str]:
        """Bring the record's attempts up to date, and say what each unsettled subject waits for."""
        unsettled = {}
        for index, attempt in enumerate(record.attempts):
            reason = None
            if attempt.is_open:
                attempt, reason = self._advance(attempt, judge(attempt))
                record.attempts[index] = attempt
            if reason := reason or self._distrust(attempt, judge):
                unsettled[attempt.subject] = reason
        return unsettled

    def _advance(self, attempt: Attempt, verdict: Verdict) -> tuple[Attempt, str | None]:
        """Move an open attempt on by its verdict. Also gives what it waits for, if it holds anything up.

        The first four cases are evidence, which decides at once. Without evidence only time can decide: the
        attempt stays open until its window ends, and is then taken never to have happened.
        """
        match verdict:
            case Irrelevant():
                return attempt, None
            case Running():
                state = "accepted" if attempt.state == "unknown" else attempt.state
                return _with(attempt, state=state, task=verdict.task or attempt.task), verdict.reason
            case Failed():
                return self._unsuccessful(attempt, "failed", verdict.error), None
            case Landed() if verdict.proven or not self._could_predate_previous(attempt):
                return _with(
                    attempt, state="landed", visible_by=self._window_from_now(attempt), previous=None
                ), None
            case Ended() if attempt.state != "ended":
                # The work may have taken longer than the window, so reads get a new one to catch up in.
                attempt = _with(attempt, state="ended", visible_by=self._window_from_now(attempt))
        if self.now >= attempt.visible_by:
            return _with(attempt, state="refused" if attempt.state == "unknown" else "lapsed"), None
        if attempt.state == "unknown":
            why = f" ({attempt.temporary_fault})" if attempt.temporary_fault else ""
            return (
                attempt,
                f"any sign of an unanswered {attempt.action}{why}, until {rfc3339(attempt.visible_by)}",
            )
        return attempt, f"the {attempt.action} to show"

    def _distrust(self, attempt: Attempt, judge: Callable[[Attempt], Verdict]) -> str | None:
        """Just after a write has landed, a read that contradicts it is more likely stale than news."""
        landed = None if attempt.is_open else self._last_landed(attempt)
        if landed is None or isinstance(judge(landed), Landed | Irrelevant):
            return None
        return f"reads to agree with the last {landed.action}, until {rfc3339(landed.visible_by)}"

    def _last_landed(self, attempt: Attempt | None) -> Attempt | None:
        """The last write that landed, while it is within its window. Only reads judge it, not its task."""
        landed = attempt if attempt is None or attempt.state == "landed" else attempt.previous
        return _with(landed, task=None) if landed and self.now < landed.visible_by else None

    def _window_from_now(self, attempt: Attempt) -> datetime:
        return self.now + timedelta(seconds=self.visibility_of(attempt.details))

    def _could_predate_previous(self, attempt: Attempt) -> bool:
        return self._last_landed(attempt) is not None

    def _unsuccessful(self, attempt: Attempt, state: str, error: OutwaitError | Transient) -> Attempt:
        return _with(attempt, state=state, visible_by=self.now, **self._reasons(error))

    def _reasons(self, error: OutwaitError | Transient) -> dict[str, Any]:
        message = self.redactor.text(error.message)
        if isinstance(error, OutwaitError):
            return {"problem": Problem(code=error.code, message=message, hint=self.redactor.text(error.hint))}
        pause = error.retry_after
        return {
            "temporary_fault": message,
            "throttled_until": self.now + timedelta(seconds=pause) if pause else None,
        }


def visible_to(execution: str, record: Record) -> dict[str, Attempt]:
    """A failure belongs to the request that sent it; later ones start afresh."""
    return {
        attempt.subject: attempt
        for attempt in record.attempts
        if attempt.execution == execution or attempt.state not in _UNSUCCESSFUL
    }


def forget_spent(record: Record, now: datetime) -> None:
    """Keep only the lease holder's attempts, open ones, and those whose window a stale read could fall in."""
    holder = record.holder(now)
    record.keep_attempts(
        lambda attempt: (
            attempt.execution == holder
            or attempt.is_open
            or now < attempt.visible_by
            or (attempt.previous and now < attempt.previous.visible_by)
        )
    )


def _with(attempt: Attempt, **changes: Any) -> Attempt:
    return attempt.model_copy(update=changes)
