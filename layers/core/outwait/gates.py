"""The contract for a gate: a tier that only holds up a wake until something is ready."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from outwait.context import Context
from outwait.lifecycle.timing import Pace
from outwait.members import Selector


@dataclass(frozen=True)
class GateVisit:
    """What a wake knows when it reaches a gate."""

    wake_began_at: datetime
    # False if the earlier tiers were all awake already.
    woke_something: bool
    # What `record` gave at the last hibernate, or nothing.
    recorded: Mapping[str, Any]
    # The `notes` of this wake's last check, or nothing.
    notes: Mapping[str, Any]


@dataclass(frozen=True)
class GateState:
    # Completes "Waiting for ...", and is quoted at the deadline. None lets the wake pass.
    waiting_for: str | None
    # JSON values that the next check needs, such as when a pause began.
    notes: Mapping[str, Any] = field(default_factory=dict)


class Gate(ABC):
    """It lives for one invocation, and never sleeps or retries."""

    pace: ClassVar[Pace] = Pace(first_checks=(), interval=10)

    @abstractmethod
    def check(self, visit: GateVisit) -> GateState:
        """Read whether the wake may pass. It is called at each check once the earlier tiers are awake.

        A Transient error is waited out, and any other fails the wake.
        """

    def record(self) -> Mapping[str, Any] | None:
        """JSON values to keep for the next wake. It is called as a hibernate begins, before any stop.

        A gate never holds up a hibernate: after an error, or None, what was recorded before is kept.
        """
        return None


class GateSelector(Selector):
    @abstractmethod
    def open(self, context: Context, connection: str) -> Gate:
        """Load the connection, but call nothing."""
