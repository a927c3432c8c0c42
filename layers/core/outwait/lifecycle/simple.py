"""A short base for an operation whose resource only has to match the request."""

from abc import abstractmethod
from typing import ClassVar

from outwait.lifecycle.decisions import Act, Decision, Done, Json
from outwait.lifecycle.operation import Accepted, ObservationT, Operation, RequestT, Situation
from outwait.lifecycle.record import Attempt
from outwait.lifecycle.verdicts import Landed, Unseen, Verdict


class SimpleOperation(Operation[RequestT, ObservationT]):
    """Beside `identify`, `target` and `describe`, a subclass says how to read, compare and write.

    It suits a write that shows within the visibility window, with no task to follow. The write is sent once,
    and the run then waits until a read matches.
    """

    visibility_seconds: ClassVar[int] = 60

    @abstractmethod
    def read(self) -> ObservationT:
        """Read the resource. It is called in each check, and again after the write."""

    @abstractmethod
    def matches(self, resource: ObservationT, target: Json) -> bool:
        """Whether the resource is as `target` wants it. It follows each read, and must call nothing.

        The target may be that of an earlier request, whose write is in doubt, so never use `self.request`.
        """

    @abstractmethod
    def write(self, target: Json) -> None:
        """Send the write. It is called when a read does not match; `Operation.act` explains its errors."""

    def observe(self, situation: Situation) -> ObservationT:
        return self.read()

    def judge(self, attempt: Attempt, observation: ObservationT, situation: Situation) -> Verdict:
        return Landed() if self.matches(observation, attempt.details) else Unseen()

    def decide(self, observation: ObservationT, situation: Situation) -> Decision:
        target = self.target()
        if self.matches(observation, target):
            return Done()
        changes = ", ".join(f"{name} to {value}" for name, value in target.items())
        return Act("update", f"On {self.resource}, set {changes}.", target)

    def act(self, step: Act, observation: ObservationT) -> Accepted:
        self.write(step.details)
        return Accepted()
