"""The document that the state machine hands from one handler to the next."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from outwait.errors import OutwaitError
from outwait.lifecycle.record import Problem

_MOST_WARNINGS = 20
_LONGEST_TEXT = 2000


class Trouble(BaseModel):
    """An unbroken series of temporary faults."""

    count: int = 0
    # When the first fault with limited patience struck.
    doubtful_since: datetime | None = None


class Run(BaseModel):
    execution: str
    started_at: datetime
    request: Any = None

    status: Literal["READY", "PENDING", "SUCCEEDED", "FAILED", "TIMED_OUT"] = "READY"
    wait_seconds: int = 0
    # For people who follow the execution.
    waiting_for: str | None = None
    last_step: str | None = None

    resource: str | None = None
    record_key: str | None = None
    deadline: datetime | None = None
    admitted: bool = False
    declined: bool = False
    wrote_at: datetime | None = None
    # From a Retry-After longer than one Wait.
    quiet_until: datetime | None = None
    read_trouble: Trouble | None = None
    write_trouble: Trouble | None = None
    invocations: int = 0

    polls: int = 0
    changed: bool = False
    output: dict[str, Any] = {}
    plan: list[str] | None = None
    warnings: list[str] = []
    error: Problem | None = None
    # Whether people are told of the result. Unless the operation says otherwise, they are told of a failure.
    alerts: bool | None = None
    # Set by the state machine when a handler has failed for good: the error's name.
    crash: str | None = None

    @property
    def operation(self) -> str | None:
        name = self.request.get("operation") if isinstance(self.request, dict) else None
        return name.strip()[:80] if isinstance(name, str) else None

    @property
    def log_fields(self) -> dict[str, Any]:
        return {"execution": self.execution, "operation": self.operation, "resource": self.resource}

    def warn(self, warnings: Iterable[str]) -> None:
        shortened = (warning[:_LONGEST_TEXT] for warning in warnings)
        self.warnings = list(dict.fromkeys((*self.warnings, *shortened)))[:_MOST_WARNINGS]

    def fail(self, error: OutwaitError) -> None:
        self.status = "TIMED_OUT" if error.code == "TimedOut" else "FAILED"
        self.error = Problem(code=error.code, message=error.message[:_LONGEST_TEXT], hint=error.hint)

    def serialise(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)
