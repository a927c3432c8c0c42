"""Storing a cluster's definition."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pydantic import Field

from outwait.clusters.changes import describe_changes
from outwait.clusters.debts import format_1_key
from outwait.clusters.definition import Definition
from outwait.clusters.editing import EditDefinition
from outwait.clusters.entries import entries_of
from outwait.clusters.gating import Gates
from outwait.clusters.output import Change, ClusterOutput
from outwait.clusters.overlaps import Overlap, find_overlaps
from outwait.clusters.owners import Owners
from outwait.clusters.schedule import is_alive, schedule_for
from outwait.clusters.status import as_change, cluster_status
from outwait.clusters.stored import DefinitionMemory, PowerMemory, StoredCluster, current_power, power_key
from outwait.clusters.survey import Selection, Survey, Surveyor
from outwait.clusters.upcoming import next_to
from outwait.clusters.upkeep import missed_upkeep
from outwait.fields import quoted
from outwait.lifecycle.operation import Decision, Done, Json, Request, Situation
from outwait.wording import some_of

# The ids of matching members share a payload of 256 KB with the rest of the run.
_ID_BYTES = 100_000
# How many of a selector's members also have their names given.
_NAMED = 5


class ApplyRequest(Request):
    cluster: Definition = Field(description="The cluster's definition")


class ApplyOutput(ClusterOutput):
    next_stop: Change | None = Field(description="The next hibernate")
    changes: list[str] = Field(description="What differs from the stored definition")
    matches: list[Json] = Field(
        description="For each selector: its description, kind, count, members' ids and the first names"
    )


@dataclass(frozen=True)
class Before:
    cluster: StoredCluster
    # What the new definition's tiers select.
    survey: Survey
    # The keys of what the cluster put to sleep under its old one.
    stopped: set[str]
    overlaps: list[Overlap]


class ApplyCluster(EditDefinition[ApplyRequest, Before]):
    """Store a cluster's definition, and report the members that match and the next stop."""

    request_model = ApplyRequest
    output_model = ApplyOutput
    action = "apply"

    @classmethod
    def name_in(cls, request: ApplyRequest) -> str:
        return request.cluster.name

    @property
    def definition(self) -> Definition:
        return as_stored(self.request.cluster, self.request.connection)

    def target(self) -> Json:
        return {"definition": self.definition.serialise()}

    def observe(self, situation: Situation) -> Before:
        cluster = self.read_cluster(situation)
        power = cluster.power
        # A removal that this apply overtakes gives no warning, so the removed cluster's members count too.
        recorded = PowerMemory.read(cluster.power_record.memory, power_key(self.name))
        earlier = recorded.stopped_keys() if recorded.created_by != power.created_by else ()
        stopped = {*power.stopped_keys(), *earlier, *map(format_1_key, power.owed or ())}
        surveyor = self._surveyor()
        survey = surveyor.survey(power, more_debts=lambda _: stopped)
        overlaps = find_overlaps(survey, surveyor, Owners(self.context, but=self.name))
        return Before(cluster, survey, stopped, overlaps)

    def decide(self, observation: Before, situation: Situation) -> Decision:
        survey = observation.survey
        warnings = self.definition.calendar_warnings(self.context.services.office_hours)
        warnings += self._surveyor().connection_warnings()
        warnings += survey.problems()
        warnings += [warning for selection in survey.selections for warning in _warnings_about(selection)]
        warnings += Gates(self.name, entries_of(self.definition), self._surveyor(), self.context).unusable()
        if self.definition.schedule:
            members = (member for selection in survey.selections for member in selection.members.values())
            calendar = self.definition.calendar(self.context.services.office_hours)
            warnings += missed_upkeep(members, calendar, situation.now)
        if names := survey.left_behind(_not_in_doubt(observation)):
            warnings.append(
                f"Put to sleep by {self.name}, but no longer selected by it: {some_of(names)}. "
                "They stay off until a cluster that selects them wakes."
            )
        warnings += [overlap.sentence(self.name) for overlap in observation.overlaps]
        return self.store(
            self._wanted(observation, situation), observation.cluster.applied, situation, warnings
        )

    def plan(self, decision: Decision, observation: Before, situation: Situation) -> list[str]:
        return describe_changes(observation.cluster.applied.definition, self.definition)

    def describe(self, observation: Before, situation: Situation) -> ApplyOutput:
        cluster, now, wanted = observation.cluster, situation.now, self._wanted(observation, situation)
        power = current_power(self.name, cluster.power_record.memory, wanted)
        power.snapshots, power.census = observation.survey.snapshots(power.snapshots), None
        office = self.context.services.office_hours
        schedule = schedule_for(
            self.name, wanted, power, office, is_alive=is_alive(cluster, now), stack_pause=cluster.stack_pause
        )
        changes, matches = self.plan(Done(), observation, situation), list(_matches(observation.survey))
        output = cluster_status(ApplyOutput, schedule, now, changes=changes, matches=matches, next_stop=None)
        output.next_stop = as_change(next_to(schedule, "hibernate", now, owes=output.owed > 0))
        return output

    def _surveyor(self) -> Surveyor:
        return Surveyor(entries_of(self.definition), self.context, self.request.connection)

    def _wanted(self, before: Before, situation: Situation) -> DefinitionMemory:
        old, survey, definition = before.cluster.applied, before.survey, self.definition.serialise()
        if old.definition == definition:
            return old
        wanted = DefinitionMemory(
            definition=definition,
            # An edit keeps this, so that one made just after closing time does not cancel the night.
            since=old.since if old.definition and old.definition.get("schedule") else self.started_at,
            created_by=old.created_by if old.definition else situation.execution,
            created_at=old.created_at if old.definition else self.started_at,
            changed_by=situation.execution,
            changed_at=self.started_at,
            snapshots=survey.snapshots({}),
            **old.kept_by_an_edit(self.name),
        )
        # The power record has a writer of its own, so it takes these over at the cluster's next run.
        recorded = PowerMemory.read(before.cluster.power_record.memory, power_key(self.name))
        inherited = PowerMemory(stopped=old.inherited if recorded.caught_up_with != old.changed_by else {})
        for selection in survey.selections:
            inherited.remember(selection.entry.id, survey.owed(selection))
        inherited.forget(recorded.stopped_keys() if recorded.created_by == wanted.created_by else ())
        wanted.inherited = inherited.stopped
        return wanted


def as_stored(cluster: Definition, connection: str) -> Definition:
    """With the request's connection, since scheduled runs have no request of their own to take one from."""
    if cluster.connection or connection == "default":
        return cluster
    return cluster.model_copy(update={"connection": connection})


def _warnings_about(selection: Selection) -> Iterator[str]:
    if selection.unused_excludes:
        names = some_of([quoted(name) for name in selection.unused_excludes], 5)
        yield f"`exclude` names {names}, which {selection} does not select. Check the spelling."
    yield from selection.warnings


def _not_in_doubt(before: Before) -> set[str]:
    """What an unchanged selector stopped is not left behind just because it cannot be listed now."""
    unread = before.survey.not_read_in_full()
    stopped = before.cluster.power.stopped
    return before.stopped - {key for entry_id in unread for key in stopped.get(entry_id, ())}


def _matches(survey: Survey) -> Iterator[Json]:
    """Each selector's members. In a very large cluster, `machine_ids` holds only the first of them."""
    room = _ID_BYTES
    for selection in survey.selections:
        selector, members = selection.selector, selection.members.values()
        yield {
            "tier": selector.describe(),
            "number": selection.entry.number,
            "provider": selector.provider,
            "kind": selector.kind,
            "noun": selector.noun,
            "effect": selector.effect,
            "machines": len(members),
            "machine_ids": [member.id for member in members if (room := room - len(member.id) - 4) > 0],
            "names": {member.id: member.name[:100] for member in islice(members, _NAMED)},
            "scope": min((member.scope for member in members), default=""),
        }
