"""The contract of an operation: identify, observe, judge, decide, act. The lifecycle does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import Field

from outwait.context import Context, Services
from outwait.errors import OutwaitError, Transient
from outwait.fields import ConnectionName, Model, Timeout
from outwait.lifecycle.record import WHOLE, Attempt, Problem
from outwait.lifecycle.timing import Pace
from outwait.storage import Change

Json = dict[str, Any]


class Request(Model):
    operation: str
    connection: ConnectionName = Field("default", description="The credentials to use")
    timeout: Timeout | None = Field(None, description="Seconds, or 90s, 10m, 2h; at most 12h")
    dry_run: bool = Field(False, description="Read and plan, but change nothing")


@dataclass(frozen=True)
class Situation:
    """What the lifecycle knows, beside what the provider shows."""

    now: datetime
    execution: str
    # By subject. Other requests' refusals and failures are left out (rule 9).
    attempts: Mapping[str, Attempt] = field(default_factory=dict)
    # The subjects whose attempt is still open or whose reads are distrusted, each with why.
    unsettled: Mapping[str, str] = field(default_factory=dict)
    # The operation's own part of the record, shared by all requests for the resource.
    memory: Json = field(default_factory=dict)
    # The execution whose lease is live.
    holder: str | None = None
    has_waited: bool = False

    @property
    def attempt(self) -> Attempt | None:
        """The last write to the resource as a whole, by any request."""
        return self.attempts.get(WHOLE)

    @property
    def own_attempt(self) -> Attempt | None:
        """The same, if this run made it."""
        return self.attempt if self.attempt and self.attempt.execution == self.execution else None


# Verdicts: what an observation shows of an attempt.


@dataclass(frozen=True)
class Unseen:
    """No trace of it."""


@dataclass(frozen=True)
class Running:
    """The provider is working on it. `task` adopts one that was found after a lost reply."""

    reason: str
    task: str | None = None


@dataclass(frozen=True)
class Ended:
    """The provider says that it is done, but the resource doesn't show it."""


@dataclass(frozen=True)
class Landed:
    """The resource shows it.

    `proven` says that something tied to this very attempt agrees, such as its task or its reply. Without
    that, a read so stale that it predates the write before could look the same, and is waited out.
    """

    proven: bool = False


@dataclass(frozen=True)
class Failed:
    """The provider tried and failed. A Transient error lets the sender try again."""

    error: OutwaitError | Transient


@dataclass(frozen=True)
class Irrelevant:
    """It need not hold up this request: it hung, or its subject is gone."""


Verdict = Unseen | Running | Ended | Landed | Failed | Irrelevant


# Decisions.


@dataclass(frozen=True, kw_only=True)
class _Decision:
    warnings: Sequence[str] = ()
    # Replaces the record's memory, unless None. An Act's does so only when its write is about to be sent.
    memory: Json | None = None
    # Changes to documents beside the record. They are made first, and only if no other run has written the
    # record since this one observed.
    documents: Sequence[Change] = ()


@dataclass(frozen=True)
class Done(_Decision):
    # For an operation whose resource is the memory itself.
    changed: bool = False


@dataclass(frozen=True)
class Act(_Decision):
    action: str
    # A sentence for plans and progress: "Move 192.0.2.8/29 to ns3001.example.net."
    description: str
    # Stored with the attempt: all that any later request needs to judge it. Small, and no secrets.
    details: Json = field(default_factory=dict)
    subjects: Sequence[str] = (WHOLE,)
    # The provider ignores this as a repeat if the subjects' unknown attempt did arrive.
    repeats_safely: bool = False
    # Added to `details` in one subject's attempt.
    subject_details: Mapping[str, Json] = field(default_factory=dict)
    # Documents that must be stored before the write is sent, and are not stored if it is left for later.
    prerequisites: Sequence[Change] = ()

    def details_of(self, subject: str) -> Json:
        return {**self.details, **self.subject_details.get(subject, {})}


@dataclass(frozen=True)
class Continue(_Decision):
    """One part of the work is over. Save that, and observe again at once for the next part."""


@dataclass(frozen=True)
class Wait(_Decision):
    # Completes "Waiting for ...".
    reason: str
    # What would follow, for a dry run's plan.
    then: str | None = None
    # Instead of the operation's pace.
    seconds: float | None = None


@dataclass(frozen=True)
class Fail(_Decision):
    error: OutwaitError


Decision = Done | Act | Continue | Wait | Fail


@dataclass(frozen=True)
class Accepted:
    task: str | None = None


Outcome = Accepted | Transient | OutwaitError


@dataclass(frozen=True)
class Declined:
    """The request has nothing left to do. It succeeds without writing, with `reason` as a warning."""

    reason: str
    output: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    """How a run ended."""

    execution: str
    started_at: datetime
    error: Problem | None
    # Whether any of its writes reached the provider, or may have.
    changed: bool
    output: Json
    # The subjects of its attempts, as far as the record still has them.
    subjects: Sequence[str] = ()


@dataclass(frozen=True)
class Conclusion:
    memory: Json
    output: Json
    # Whether people should be told of this result.
    alerts: bool
    warnings: Sequence[str] = ()


RequestT = TypeVar("RequestT", bound=Request)
ObservationT = TypeVar("ObservationT")


class Reading(ABC, Generic[RequestT, ObservationT]):
    """An operation that only reads. One instance serves one invocation; the docstring is its summary."""

    request_model: ClassVar[type[Request]]
    default_timeout: ClassVar[int] = 600
    # What `identify` gave, in this invocation or an earlier one.
    resource: str

    def __init__(self, request: RequestT, context: Context, started_at: datetime) -> None:
        """Load connections here: a request that they refuse then never reaches the record."""
        self.request = request
        self.context = context
        self.started_at = started_at

    @property
    def timeout(self) -> int:
        return self.request.timeout or self.default_timeout

    @abstractmethod
    def identify(self) -> str:
        """The resource's key, however the request names it, with no connection in it. May read. Runs once."""

    @abstractmethod
    def observe(self, situation: Situation) -> ObservationT:
        """Read all that `judge`, `decide` and `describe` need. Raise NotFound or Transient as fits."""

    @abstractmethod
    def describe(self, observation: ObservationT, situation: Situation) -> Json:
        """The result's `output`."""

    def decide(self, observation: ObservationT, situation: Situation) -> Decision:
        """Pure. Never asked while an attempt on the whole resource is unsettled."""
        return Done()

    def pace(self, observation: ObservationT) -> Pace:
        return Pace(first_checks=(), interval=5)


class Operation(Reading[RequestT, ObservationT]):
    """An operation that brings a resource to a target."""

    # How long the provider may take to show a write, or may still show the state before it. At most 120.
    visibility_seconds: ClassVar[int]

    @property
    def ordered_at(self) -> datetime:
        """Which request is newest (rule 1)."""
        return self.started_at

    @property
    def goes_last(self) -> bool:
        """If true, a request that `admit` accepts is ordered after every request that the record knows."""
        return False

    @property
    def record_key(self) -> str:
        return self.resource

    @abstractmethod
    def target(self) -> Json:
        """What is asked for, by aspect. Two requests conflict if they differ on an aspect that both name."""

    def admit(self, situation: Situation) -> Json | Declined | None:
        """Pure and repeatable. New memory to save in the write that stamps the request's arrival."""
        return None

    @abstractmethod
    def judge(self, attempt: Attempt, observation: ObservationT, situation: Situation) -> Verdict:
        """Pure. The attempt may be any operation's on this resource, so go by its action and details.

        One that has `landed` is judged again for a while, and must then go by the resource alone.
        """

    @abstractmethod
    def decide(self, observation: ObservationT, situation: Situation) -> Decision: ...

    @abstractmethod
    def act(self, step: Act, observation: ObservationT) -> Accepted | Mapping[str, Outcome]:
        """One write, or one bounded batch with an outcome for each subject.

        Raise OutcomeUnknown if it may have happened; any other error means that it did not.
        """

    def visibility_of(self, details: Json) -> int:
        """The visibility window of the write with these details, where one operation has several."""
        return self.visibility_seconds

    @classmethod
    def conclude(cls, request: RequestT, memory: Json, ending: Ending, services: Services) -> Conclusion:
        """Finalize calls this to note how the run ended, in the write that frees its lease.

        It may read the store, but cannot reach a provider. A retried Finalize calls it again with the memory
        that it gave, and must get the same answer.
        """
        return Conclusion(memory, ending.output, alerts=ending.error is not None)

    def plan(self, decision: Decision, observation: ObservationT, situation: Situation) -> list[str]:
        """A dry run's sentences."""
        match decision:
            case Act():
                return [decision.description]
            case Wait():
                return [f"Wait for {decision.reason}.", *([decision.then] if decision.then else [])]
        return []
