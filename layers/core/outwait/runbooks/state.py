"""The document that the runbook's state machine hands from one invocation to the next."""

import hashlib
import json
import re
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from outwait.errors import Internal
from outwait.lifecycle.decisions import Json
from outwait.lifecycle.record import Problem
from outwait.lifecycle.run import Purpose
from outwait.lifecycle.step_item import slot_of
from outwait.lifecycle.steps import STEP_PREFIX
from outwait.result import execution_name
from outwait.runbooks.definition import Runbook, Step
from outwait.runbooks.progress import Progress

_LONGEST_NAME = 80
# Step Functions' reads are eventually consistent, so a new execution or its result can be missing at first.
_MOST_MISSES = 20


class Sighting(BaseModel):
    """What the state machine saw when it started or described a step's execution."""

    execution: str
    # The execution's status, or UNSEEN if it could not be described, or UNSTARTED if it could not be started.
    status: str
    # Its output or its cause, as JSON text.
    result: str | None = None
    error: str | None = None

    def parsed_result(self) -> Json | None:
        try:
            result = json.loads(self.result or "")
        except ValueError:
            return None
        return result if isinstance(result, dict) and {"status", "output", "error"} <= result.keys() else None

    def problem(self) -> Problem:
        """For an execution that gave no result."""
        cause = f" ({self.error[:200]})" if self.error else ""
        what = {"UNSTARTED": "could not be started", "UNSEEN": "could not be found"}.get(
            self.status, f"ended {self.status} without a result"
        )
        hint = "Find out who stopped it, or read its page in Step Functions. Then run the runbook again."
        return Problem.of(Internal(f"Its execution {execution_name(self.execution)} {what}{cause}.", hint))


class Start(BaseModel):
    name: str
    request: Json


class Line(BaseModel):
    """One step, for people who follow the execution."""

    id: str
    operation: str
    # A step's status, or what is going on (`do`, `settle`, `undo`), or the status of its undo.
    state: str


class State(BaseModel):
    execution: str
    started_at: datetime
    operation_state_machine: str

    # START starts `start`, and then goes on as WATCH does: it waits, describes `watched` and sets `sighting`.
    # PAUSE only waits. ENDED finishes with `result`.
    status: Literal["START", "WATCH", "PAUSE", "ENDED"] = "PAUSE"
    wait_seconds: int = 0
    start: Start | None = None
    watched: str | None = None
    sighting: Sighting | None = None
    result: Json | None = None
    # These two are for people who follow the execution.
    waiting_for: str | None = None
    checklist: list[Line] = []

    # Set once the runbook has passed its checks.
    name: str | None = None
    # Whether this execution has taken the runbook's lease.
    has_begun: bool = False
    polls: int = 0
    # While another run holds the lease: each count of that run's turns that this one has seen.
    holders_polls: list[int] = []
    # Sightings in a row that showed nothing, and temporary faults of the store in a row.
    misses: int = 0
    faults: int = 0
    finish_retries: int = 0
    # The state machine sets this to the error's name when the function has failed for good.
    crash: str | None = None

    # A dry run stores nothing, so it keeps its progress, and each step's output and plan, here.
    rehearsal: Progress | None = None
    rehearsed: dict[str, Json] = {}

    def name_for(self, runbook: Runbook, step: Step, purpose: Purpose, number: int) -> str:
        """The same in a repeated invocation, so that Step Functions refuses to start it twice."""
        token = hashlib.sha256(f"{self.execution} {self.started_at} {number}".encode()).hexdigest()[:12]
        ending = (
            f"{'' if purpose == 'do' else f'-{purpose}'}_{token}{slot_of(runbook.runbook, step.position)}"
        )
        label = re.sub("_", "-", f"{runbook.runbook[:16]}-{step.id}")
        return f"{STEP_PREFIX}{label}"[: _LONGEST_NAME - len(ending)] + ending

    def arn_of(self, name: str) -> str:
        return f"{self.operation_state_machine.replace(':stateMachine:', ':execution:')}:{name}"

    def is_over(self, sighting: Sighting) -> bool:
        """Whether the execution has ended. A missing result may only be late, so it gets a few more polls."""
        if sighting.status in ("RUNNING", "PENDING_REDRIVE"):
            self.misses = 0
            return False
        may_lag = sighting.status in ("UNSEEN", "SUCCEEDED", "FAILED") and not sighting.result
        self.misses = self.misses + 1 if may_lag and self.misses < _MOST_MISSES else 0
        return self.misses == 0

    def serialise(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)
