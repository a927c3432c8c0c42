"""Reading clusters: one from its clouds, or all from the store."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from outwait.clusters.definition import ClusterName
from outwait.clusters.labels import Labels, has_labels
from outwait.clusters.observation import explain
from outwait.clusters.output import ClusterOutput
from outwait.clusters.schedule import Schedule, schedule_of
from outwait.clusters.status import cluster_status
from outwait.clusters.stored import StoredCluster, power_key, scan_clusters
from outwait.clusters.survey import Survey, Surveyor
from outwait.errors import OutwaitError
from outwait.lifecycle.operation import Decision, Done, Fail, Json, Reading, Request, Situation, Wait
from outwait.members import Member, Power

_PAGE = 100
# A page travels in a payload of 256 KB, and a cluster with many tiers and a failure takes several KB.
_PAGE_BYTES = 120_000


class GetRequest(Request):
    name: ClusterName = Field(description="The cluster")


class GetOutput(ClusterOutput):
    definition: Json = Field(description="As it is stored")
    calendar: Json = Field(description="timezone, awake, holidays, auto_wake and schedule, defaults included")


@dataclass(frozen=True)
class ReadCluster:
    schedule: Schedule
    survey: Survey
    # The members that are not as the last action wants them, each with the reason.
    unfinished: list[tuple[Member, str | None]]
    warnings: list[str]


class GetCluster(Reading[GetRequest, ReadCluster]):
    """Read a cluster's members, and say how its last action went, what happens next and why."""

    request_model = GetRequest
    output_model = GetOutput

    def identify(self) -> str:
        return power_key(self.request.name)

    def observe(self, situation: Situation) -> ReadCluster:
        cluster = StoredCluster.load(self.context.services.store, self.request.name)
        schedule = schedule_of(cluster, self.context.services.office_hours, situation.now)
        surveyor, power = Surveyor(schedule.entries, self.context, self.request.connection), schedule.power
        survey = surveyor.survey(power)
        power.snapshots, power.census = survey.snapshots(power.snapshots), None
        for selection in survey.selections:
            if selection.error and (recorded := power.snapshots.get(selection.entry.id)):
                power.snapshots[selection.entry.id] = recorded.model_copy(update={"is_complete": False})
        return ReadCluster(
            schedule, survey, list(_unfinished(cluster, survey)), surveyor.connection_warnings()
        )

    def decide(self, observation: ReadCluster, situation: Situation) -> Decision:
        selections = observation.survey.selections
        # The output is already complete, so even a get that fails says how the last action went.
        if errors := [selection.error for selection in selections if selection.error]:
            raise next((error for error in errors if isinstance(error, OutwaitError)), errors[0])
        if not_found := observation.survey.not_found():
            return Fail(not_found)
        if partial := next((selection for selection in selections if selection.gaps), None):
            return Wait(f"a complete list of {partial}: {partial.gaps[0]}")
        return Done(warnings=observation.warnings)

    def describe(self, observation: ReadCluster, situation: Situation) -> GetOutput:
        schedule, definition = observation.schedule, observation.schedule.definition.serialise()
        calendar = {
            "timezone": schedule.calendar.zone.key,
            "awake": [str(window) for window in schedule.calendar.windows],
            **{name: definition[name] for name in ("holidays", "auto_wake", "schedule")},
        }
        return cluster_status(
            GetOutput,
            schedule,
            situation.now,
            observation.unfinished,
            definition=definition,
            calendar=calendar,
        )


def _unfinished(cluster: StoredCluster, survey: Survey) -> Iterator[tuple[Member, str | None]]:
    last, stopped = cluster.power.last, cluster.power.stopped_keys()
    action = last.action if last and not last.succeeded else None
    reasons = {attempt.subject: attempt.reason for attempt in cluster.power_record.attempts}
    for selection in survey.selections:
        keys = [
            key
            for key, member in selection.members.items()
            if member.power is Power.OTHER
            or (action == "hibernate" and member.power is not Power.STOPPED)
            or (
                action == "wake"
                and member.power is not Power.RUNNING
                and (key in stopped or survey.debts.of(key))
            )
        ]
        explained = explain(selection, keys, last.at) if last and action else {}
        for key in keys:
            member = selection.members[key]
            yield member, reasons.get(key) or explained.get(key) or member.reason


class ListRequest(Request):
    labels: Labels | None = Field(None, description="Only the clusters that have all of these")
    next_token: ClusterName | None = Field(None, description="From the previous page")


class ListOutput(BaseModel):
    clusters: list[ClusterOutput] = Field(
        description="As they were last seen, with the keys of `cluster.remove`"
    )
    next_token: str | None = Field(description="Pass it on for the next page; null after the last")


@dataclass
class Page:
    clusters: list[ClusterOutput] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    next_token: str | None = None


class ListClusters(Reading[ListRequest, Page]):
    """List the clusters as they were last seen, without calling a cloud."""

    request_model = ListRequest
    output_model = ListOutput

    def identify(self) -> str:
        return "clusters"

    def may_see(self, cluster: StoredCluster) -> bool:
        return True

    def observe(self, situation: Situation) -> Page:
        page, size, office = Page(), 0, self.context.services.office_hours
        for cluster in scan_clusters(self.context.services.store, self.request.next_token or ""):
            if not self.may_see(cluster):
                continue
            warnings, is_shown = [], not self.request.labels
            try:
                definition = cluster.applied.definition
                if not (is_shown := definition is not None and has_labels(definition, self.request.labels)):
                    continue
                entry = cluster_status(
                    ClusterOutput, schedule_of(cluster, office, situation.now), situation.now
                )
            except OutwaitError as error:
                entry, warnings = ClusterOutput(name=cluster.name), [error.message]
            if len(page.clusters) == _PAGE or size > _PAGE_BYTES:
                page.next_token = page.clusters[-1].name
                break
            # A damaged definition hides its labels, so a list by label only warns of it.
            page.clusters += [entry] if is_shown else []
            page.warnings += warnings
            size += len(json.dumps(entry.model_dump())) if is_shown else 0
        return page

    def decide(self, observation: Page, situation: Situation) -> Decision:
        return Done(warnings=observation.warnings)

    def describe(self, observation: Page, situation: Situation) -> ListOutput:
        return ListOutput(clusters=observation.clusters, next_token=observation.next_token)
