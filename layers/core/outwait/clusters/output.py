"""The models of a cluster's `output`. Times are RFC 3339 text, in UTC."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from outwait.clock import rfc3339
from outwait.clusters.stored import ClusterState, Counts, Pause, PowerAction
from outwait.lifecycle.record import Problem


class Change(BaseModel):
    action: PowerAction
    at: str
    reason: str


class LastActionOutput(Change):
    status: Literal["RUNNING", "SUCCEEDED", "FAILED", "TIMED_OUT"]
    error: Problem | None
    tries: int
    tried_at: str
    execution: str
    by: str | None
    note: str | None
    warnings: list[str]


class HoldOutput(BaseModel):
    action: PowerAction
    until: str | None
    by: str | None
    note: str | None


class PauseOutput(BaseModel):
    until: str | None
    by: str | None
    note: str | None

    @classmethod
    def of(cls, pause: Pause | None, now: datetime) -> Self | None:
        if pause is None or not pause.is_on(now):
            return None
        return cls(until=rfc3339(pause.until) if pause.until else None, by=pause.by, note=pause.note)


class Pauses(BaseModel):
    own: PauseOutput | None = None
    stack: PauseOutput | None = None


class UnfinishedMember(BaseModel):
    name: str
    status: str
    reason: str | None


class Totals(BaseModel):
    state: ClusterState | Literal["gate"] = Field(
        "unknown", description="running, hibernated, mixed or unknown"
    )
    machines: Counts = Field(Counts(), description="Members of every kind: total, running, stopped and other")
    owed: int = Field(0, description="How many members Outwait has put to sleep and has yet to wake")


class TierOutput(Totals):
    number: int
    description: str
    noun: str


class ClusterOutput(Totals):
    name: str = Field(description="The cluster")
    labels: dict[str, str] = Field({}, description="The definition's")
    stragglers: list[UnfinishedMember] = Field(
        [], description="Up to 20 members that are not as wanted, and why"
    )
    until: str | None = Field(None, description="The end of the hold, if it was given one")
    hold: HoldOutput | None = Field(
        None, description="The manual action in force: action, until, by and note"
    )
    paused: PauseOutput | None = Field(
        None,
        description="The pause in force, its own or the stack's, whichever ends later: until, by and note",
    )
    pauses: Pauses = Field(Pauses(), description="Each of the two in the same form, as `own` and `stack`")
    last_action: LastActionOutput | None = Field(
        None,
        description="action, at, reason, status, error, tries, tried_at, execution, by, note and warnings",
    )
    next: Change | None = Field(None, description="The next change or retry: action, at and reason")
    tiers: list[TierOutput] = Field([], description="For each: number, description, noun, state and counts")


class ActionOutput(ClusterOutput):
    skipped: str | None = Field(
        None, description="Only on a scheduled run that did nothing: why", exclude_if=lambda why: why is None
    )
