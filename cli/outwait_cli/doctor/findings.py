"""What a check reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from outwait.errors import AccessDenied, OutwaitError

Status = Literal["ok", "warning", "skipped", "failed", "denied"]
"""`denied` means that the caller lacks a permission, which says nothing about the stack."""


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    message: str
    hint: str | None = None

    @property
    def fails(self) -> bool:
        return self.status in ("failed", "denied")


def guarded(check: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    """An error in one of the caller's own calls to AWS ends this check, and leaves the others to run.

    What goes wrong inside the stack arrives in a result, and is never raised. So AccessDenied here is always
    about the caller.
    """
    try:
        yield from findings
    except AccessDenied as error:
        hint = "This is your permission, not the stack's. docs/examples/doctor.policy.json has all it needs."
        yield Finding(check, "denied", f"You may not check this: {error.message}", hint)
    except OutwaitError as error:
        yield Finding(check, "failed", error.message, error.hint)
