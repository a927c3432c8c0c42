"""The life of an attempt, from before its write until no read can mislead (rules 3 to 6 and 9)."""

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

_SETBACKS = ("refused", "failed", "lapsed")


@dataclass(frozen=True)
class Attempts:
    """Makes and advances attempts for one execution, at one moment."""

    execution: str
    now: datetime
    # The visibility window, in seconds, of a write with these details.
    visibility_of: Callable[[Json], int]
    redactor: Redactor

    def begin(self, step: Act, record: Record, sender_deadline: datetime) -> list[Attempt]:
        earlier = {attempt.subject: attempt for attempt in record.attempts}
        setbacks = {a.subject: a.setback for a in record.attempts if a.execution == self.execution}
        return [
            Attempt(
                subject=subject,
                execution=self.execution,
                action=step.action,
                details=step.details_of(subject),
                sent_at=self.now,
                state="unknown",
                visible_by=sender_deadline + timedelta(seconds=self.visibility_of(step.details)),
                previous=self._last_landed(earlier.get(subject)),
                # If time runs out during a retry, this still says why it was needed.
                setback=setbacks.get(subject),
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
        return self._set_back(attempt, "refused", outcome)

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
        match verdict:
            case Irrelevant():
                return attempt, None
            case Running():
                state = "accepted" if attempt.state == "unknown" else attempt.state
                return _with(attempt, state=state, task=verdict.task or attempt.task), verdict.reason
            case Failed():
                return self._set_back(attempt, "failed", verdict.error), None
            case Landed() if verdict.proven or not self._could_predate_previous(attempt):
                return _with(
                    attempt, state="landed", visible_by=self._window_from_now(attempt), previous=None
                ), None
            case Ended() if attempt.state != "ended":
                attempt = _with(attempt, state="ended", visible_by=self._window_from_now(attempt))
        if self.now >= attempt.visible_by:
            return _with(attempt, state="refused" if attempt.state == "unknown" else "lapsed"), None
        if attempt.state == "unknown":
            why = f" ({attempt.setback})" if attempt.setback else ""
            return (
                attempt,
                f"any sign of an unanswered {attempt.action}{why}, until {rfc3339(attempt.visible_by)}",
            )
        return attempt, f"the {attempt.action} to show"

    def _distrust(self, attempt: Attempt, judge: Callable[[Attempt], Verdict]) -> str | None:
        landed = None if attempt.is_open else self._last_landed(attempt)
        if landed is None or isinstance(judge(landed), Landed | Irrelevant):
            return None
        return f"reads to agree with the last {landed.action}, until {rfc3339(landed.visible_by)}"

    def _last_landed(self, attempt: Attempt | None) -> Attempt | None:
        landed = attempt if attempt is None or attempt.state == "landed" else attempt.previous
        return _with(landed, task=None) if landed and self.now < landed.visible_by else None

    def _window_from_now(self, attempt: Attempt) -> datetime:
        return self.now + timedelta(seconds=self.visibility_of(attempt.details))

    def _could_predate_previous(self, attempt: Attempt) -> bool:
        return self._last_landed(attempt) is not None

    def _set_back(self, attempt: Attempt, state: str, error: OutwaitError | Transient) -> Attempt:
        return _with(attempt, state=state, visible_by=self.now, **self._reasons(error))

    def _reasons(self, error: OutwaitError | Transient) -> dict[str, Any]:
        message = self.redactor.text(error.message)
        if isinstance(error, OutwaitError):
            return {"problem": Problem(code=error.code, message=message, hint=self.redactor.text(error.hint))}
        pause = error.retry_after
        return {"setback": message, "throttled_until": self.now + timedelta(seconds=pause) if pause else None}


def visible_to(execution: str, record: Record) -> dict[str, Attempt]:
    """A failure belongs to the request that sent it; later ones start afresh."""
    return {
        attempt.subject: attempt
        for attempt in record.attempts
        if attempt.execution == execution or attempt.state not in _SETBACKS
    }


def forget_spent(record: Record, now: datetime) -> None:
    """Drop the attempts that no longer tell anybody anything."""
    holder = record.holder(now)
    record.keep_attempts(
        lambda attempt: (
            attempt.execution == holder
            or attempt.is_open
            or now < attempt.visible_by
            or (attempt.previous and now < attempt.previous.visible_by)
        )
    )


def has_written(execution: str, record: Record, *, count_unknown: bool = False) -> bool:
    unsent = ("refused",) if count_unknown else ("refused", "unknown")
    return execution in record.writers or any(
        attempt.execution == execution and attempt.state not in unsent for attempt in record.attempts
    )


def _with(attempt: Attempt, **changes: Any) -> Attempt:
    return attempt.model_copy(update=changes)
