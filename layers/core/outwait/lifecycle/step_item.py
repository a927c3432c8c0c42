"""The stored item that a runbook shares with the execution that works on one of its steps.

A step's input is a plain request. What makes it a step is an item that the runbook stored before starting it,
which names its execution. So nothing that a caller writes in a request can pose as one.
"""

import hashlib
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, PrivateAttr

from outwait.errors import Busy, Superseded
from outwait.lifecycle.decisions import Json
from outwait.lifecycle.record import Document, Record
from outwait.lifecycle.run import Purpose, Run
from outwait.lifecycle.steps import STEP_PREFIX
from outwait.lifecycle.undo import Undo
from outwait.storage import Store

_SLOT_LENGTH = 16
_PARENT_FIELD = "AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID"


def slot_of(runbook: str, position: int) -> str:
    """The id of a step's item. The names of the step's executions end with it, so that they find the item."""
    return hashlib.sha256(f"{runbook}/{position}".encode()).hexdigest()[:_SLOT_LENGTH]


class Assignment(BaseModel):
    """The one execution that may work on the step now."""

    execution: str
    purpose: Purpose
    request: Json
    undo: Undo | None = None


class Writes(BaseModel):
    """What became of the writes of a step, or of its undo, over all the executions that tried it."""

    executions: list[str] = []
    # None if nothing has reached the provider. `open` means that something has, or may have.
    state: Literal["open", "landed", "failed", "lapsed"] | None = None

    def learn_from(self, record: Record) -> None:
        """The record forgets an attempt soon after it has settled, so its outcome is copied here."""
        own = [attempt for attempt in record.attempts if attempt.execution in self.executions]
        states = {attempt.state for attempt in own}
        if self.state == "landed" or "landed" in states:
            self.state = "landed"
        elif any(attempt.is_open for attempt in own):
            self.state = "open"
        elif states & {"failed", "lapsed"}:
            self.state = "lapsed" if "lapsed" in states else "failed"
        elif states:
            self.state = None if self.state == "open" else self.state
        elif self.state is None and (record.writers.keys() - record.closed.keys()) & set(self.executions):
            self.state = "open"


class StepItem(Document):
    """One step of one run. The runbook's next run reuses the item."""

    # The execution that began the run. One that resumes it keeps this.
    run: str = ""
    runbook: str = ""
    step: str = ""
    assignment: Assignment | None = None
    # The step's request, with its references filled in.
    request: Json = Field(default_factory=dict)
    # These three are saved before the step's first write. `since` is its place in the order of requests.
    resource: str | None = None
    since: datetime | None = None
    before: Json | None = None
    # Whether it changed the record's own memory, which leaves no attempt to learn from.
    changed_memory: bool = False
    writes: Writes = Writes()
    undo_writes: Writes = Writes()
    output: Json | None = None

    _key: str = PrivateAttr()
    _version: int = PrivateAttr(0)
    _saved_body: str = PrivateAttr("")

    @classmethod
    def load(cls, store: Store, slot: str) -> "StepItem":
        key = f"step/{slot}"
        stored = store.get(key)
        item = cls.parse(stored) if stored else cls()
        if stored:
            item._version, item._saved_body = stored.version, stored.body
        item._key = key
        return item

    @classmethod
    def assigned_to(cls, store: Store, run: Run) -> "StepItem | None":
        item = cls.load(store, run.execution[-_SLOT_LENGTH:])
        assigned = item.assignment
        if assigned is None or assigned.execution != run.execution or not isinstance(run.request, dict):
            return None
        asked = {name: value for name, value in run.request.items() if name != _PARENT_FIELD}
        return item if asked == {k: v for k, v in assigned.request.items() if k != _PARENT_FIELD} else None

    def emptied(self, **fields: str) -> "StepItem":
        """An item for another run, which replaces this one when it is saved."""
        fresh = StepItem.model_validate(fields)
        fresh._key, fresh._version = self._key, self._version
        return fresh

    def save(self, store: Store) -> None:
        body = self.serialise()
        if body == self._saved_body:
            return
        if not store.swap(self._key, self._version, body):
            raise Busy("another invocation changed the step's item", retry_after=1)
        self._version, self._saved_body = self._version + 1, body

    def learn_from(self, record: Record) -> None:
        self.writes.learn_from(record)
        self.undo_writes.learn_from(record)


def item_of(run: Run, store: Store) -> StepItem:
    """For a run that is named as a step and may write. It goes on only while the step is assigned to it."""
    item = StepItem.assigned_to(store, run)
    if item is None or item.assignment is None:
        run.alerts = True
        raise Superseded(
            f"This execution is named as a runbook's step ({STEP_PREFIX}...), but no runbook waits for it.",
            "If a runbook started it, that run has been replaced. Otherwise give the execution another name.",
        )
    run.purpose = item.assignment.purpose
    return item


def note_ending(run: Run, record: Record, store: Store) -> None:
    """Closing a run drops the record's evidence of its writes, so the step's item takes it first."""
    if (item := StepItem.assigned_to(store, run)) is None:
        return
    item.learn_from(record)
    writes = item.undo_writes if run.purpose == "undo" else item.writes
    if run.purpose != "settle" and writes.executions == [run.execution] and not run.changed:
        writes.state = None
    item.save(store)
