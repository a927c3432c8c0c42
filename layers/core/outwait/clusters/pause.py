"""Pausing and resuming the schedule of one cluster, or of the whole stack."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, Field, model_validator

from outwait.clusters import history
from outwait.clusters.controls import Control, ControlRequest, as_saved, with_applied
from outwait.clusters.definition import ClusterName
from outwait.clusters.output import ClusterOutput, PauseOutput
from outwait.clusters.pause_warnings import describe_end, missed_wake, replaced_pause, wake_held_back
from outwait.clusters.power_requests import End
from outwait.clusters.schedule import Schedule, schedule_of
from outwait.clusters.status import cluster_status
from outwait.clusters.stored import (
    STACK_PAUSE_KEY,
    Pause,
    StackMemory,
    definition_key,
    power_key,
    scan_clusters,
)
from outwait.clusters.until import end_given_in
from outwait.clusters.zones import parse_zone
from outwait.context import Services
from outwait.errors import OutwaitError, Superseded
from outwait.fields import field_error
from outwait.lifecycle.operation import Conclusion, Decision, Done, Ending, Json, Situation
from outwait.wording import some_of


class ResumeRequest(ControlRequest):
    name: ClusterName | None = Field(None, description="The cluster")
    every: bool = Field(
        False, description="Instead of `name`: the whole stack. The output is then only `paused`"
    )

    @model_validator(mode="after")
    def _one_or_every(self) -> Self:
        if self.name and self.every:
            raise field_error("every", "give `name` or `every: true`, not both")
        if not (self.name or self.every):
            raise field_error("name", "is required; for the whole stack, give `every: true` instead")
        return self


class PauseRequest(ResumeRequest):
    until: End | None = Field(None, description="Resume by itself then: 23:00, 3h, a date or a timestamp")


RequestT = TypeVar("RequestT", bound=ResumeRequest)


class StackOutput(BaseModel):
    paused: PauseOutput | None


@dataclass(frozen=True)
class Change:
    old: Pause | None
    new: Pause | None
    # The cluster's, with the new pause. None if the request is for the whole stack.
    schedule: Schedule | None
    warnings: list[str]


class _SetPause(Control[RequestT, Change]):
    action: ClassVar[Literal["pause", "resume"]]

    @abstractmethod
    def new_pause(self, old: Pause | None, schedule: Schedule | None, execution: str) -> Pause | None:
        """What is to be stored. It is `old` itself if there is nothing to change."""

    @abstractmethod
    def warn_of_cluster(self, schedule: Schedule, situation: Situation) -> list[str]: ...

    @abstractmethod
    def warn_of_stack(self, schedules: Iterator[Schedule], situation: Situation) -> list[str]: ...

    @property
    def subject(self) -> str:
        return f"the schedule of {self.request.name or 'every cluster'}"

    def identify(self) -> str:
        return power_key(self.request.name) if self.request.name else "clusters"

    @property
    def record_key(self) -> str:
        return definition_key(self.request.name) if self.request.name else STACK_PAUSE_KEY

    def observe(self, situation: Situation) -> Change:
        if self.request.name is None:
            self.begin_entry(None, self.action, situation)
            old = StackMemory.read(situation.memory, STACK_PAUSE_KEY).pause
            new = self.new_pause(old, None, situation.execution)
            return Change(old, new, None, self.warn_of_stack(self._schedules(new, situation), situation))
        schedule = self.read_schedule(self.request.name, situation)
        self.begin_entry(self.request.name, self.action, situation)
        old, created_at = schedule.applied.pause, schedule.applied.created_at
        if created_at and self.started_at < created_at:
            raise Superseded(
                f"{self.request.name} was added after this was asked for, so it is another cluster."
            )
        new = self.new_pause(old, schedule, situation.execution)
        schedule = with_applied(schedule, pause=new)
        return Change(old, new, schedule, self.warn_of_cluster(schedule, situation))

    def decide(self, observation: Change, situation: Situation) -> Decision:
        old, new, schedule = observation.old, observation.new, observation.schedule
        # A handler that is retried after its write must still report the change.
        changed = new is not None and situation.execution in (new.execution, new.resumed_by)
        replaced = replaced_pause(old, new) if new and new is not old and not new.resumed_at else []
        return Done(
            changed=changed,
            memory=schedule.applied if schedule else StackMemory(pause=new),
            warnings=[*replaced, *observation.warnings],
        )

    def describe(self, observation: Change, situation: Situation) -> ClusterOutput | StackOutput:
        if observation.schedule:
            return cluster_status(ClusterOutput, as_saved(observation.schedule, situation), situation.now)
        pause = StackMemory.read(situation.memory, STACK_PAUSE_KEY).pause
        return StackOutput(paused=PauseOutput.of(pause, situation.now))

    @classmethod
    def conclude(cls, request: RequestT, memory: Json, ending: Ending, services: Services) -> Conclusion:
        # A cluster's record and the stack's both keep it as `pause`.
        pause = StackMemory.read(memory, request.name or STACK_PAUSE_KEY).pause
        until = pause.until if pause and cls.action == "pause" else None
        warnings = history.record(
            services, request.name, cls.action, ending, by=request.by, note=request.note, until=until
        )
        return Conclusion(memory, ending.output, ending.error is not None, warnings)

    def _schedules(self, stack_pause: Pause | None, situation: Situation) -> Iterator[Schedule]:
        services = self.context.services
        for cluster in scan_clusters(services.store):
            # One that is removed or damaged must not keep the whole stack from being paused.
            with suppress(OutwaitError):
                yield replace(
                    schedule_of(cluster, services.office_hours, situation.now), stack_pause=stack_pause
                )


class PauseClusters(_SetPause[PauseRequest]):
    """Keep the schedule from hibernating or waking one cluster, or any. Manual actions still run."""

    request_model = PauseRequest
    action = "pause"

    def target(self) -> Json:
        return {"pause": {"until": self.request.until}}

    def new_pause(self, old: Pause | None, schedule: Schedule | None, execution: str) -> Pause:
        office, request = self.context.services.office_hours, self.request
        zone = schedule.calendar.zone if schedule else parse_zone(office.timezone or "UTC")
        until = end_given_in("until", request.until, self.started_at, zone)
        if old and old.since > self.started_at:
            # A newer pause got here first.
            return old
        if old and not old.resumed_at and (old.until, old.by, old.note) == (until, request.by, request.note):
            return old
        return Pause(
            execution=execution, since=self.started_at, until=until, by=request.by, note=request.note
        )

    def warn_of_cluster(self, schedule: Schedule, situation: Situation) -> list[str]:
        return list(filter(None, [missed_wake(schedule, situation.now)]))

    def warn_of_stack(self, schedules: Iterator[Schedule], situation: Situation) -> list[str]:
        names = [each.definition.name for each in schedules if wake_held_back(each, situation.now)]
        warning = (
            f"Asleep, and not woken during the pause: {some_of(names)}. `outwait cluster wake` still works."
        )
        return [warning] if names else []

    def plan(self, decision: Decision, observation: Change, situation: Situation) -> list[str]:
        new = observation.new
        return [f"Pause {self.subject} {describe_end(new)}."] if new and new is not observation.old else []


class ResumeClusters(_SetPause[ResumeRequest]):
    """End the pause of one cluster, or that of the stack, so that the next sweep does what is wanted."""

    request_model = ResumeRequest
    action = "resume"

    def target(self) -> Json:
        return {"pause": None}

    def new_pause(self, old: Pause | None, schedule: Schedule | None, execution: str) -> Pause | None:
        if old is None or not old.is_on(self.started_at):
            return old
        return old.model_copy(update={"resumed_by": execution, "resumed_at": self.started_at})

    def warn_of_cluster(self, schedule: Schedule, situation: Situation) -> list[str]:
        warning = "It stays paused, because the whole stack is. `outwait cluster resume --every` ends that."
        return [warning] if schedule.pause_at(situation.now) else []

    def warn_of_stack(self, schedules: Iterator[Schedule], situation: Situation) -> list[str]:
        names = [each.definition.name for each in schedules if each.pause_at(situation.now)]
        warning = f"Still paused, each by a pause of its own: {some_of(names)}. Resume them by name."
        return [warning] if names else []

    def plan(self, decision: Decision, observation: Change, situation: Situation) -> list[str]:
        return [] if observation.new is observation.old else [f"Resume {self.subject}."]
