"""Putting a cluster to sleep, last tier first."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from outwait.clock import rfc3339
from outwait.clusters import writes
from outwait.clusters.action import Assessment, PowerOperation
from outwait.clusters.debts import KEPT_FOR, Debt
from outwait.clusters.entries import Entry
from outwait.clusters.needs import Needs, to_sleep
from outwait.clusters.observation import Observation
from outwait.clusters.pause_warnings import cut_short_by_pause
from outwait.clusters.planner import Batch, plan_tier
from outwait.clusters.power_requests import HibernateRequest
from outwait.clusters.schedule import Schedule
from outwait.clusters.stored import PowerMemory, Progress, current_power
from outwait.clusters.survey import Selection, Survey
from outwait.context import Context
from outwait.errors import Conflict, OutwaitError, Superseded, Transient
from outwait.lifecycle.operation import Act, Continue, Decision, Done, Fail, Outcome, Situation, Wait
from outwait.members import SKIP_MARK, MemberSelector
from outwait.storage import Change
from outwait.wording import counted, some_of

_MOST_UNLISTED = 200


class HibernateCluster(PowerOperation[HibernateRequest]):
    """Put a cluster's members to sleep, last tier first, and remember how to wake them."""

    request_model = HibernateRequest
    action = "hibernate"
    verb = "stop"

    def __init__(self, request: HibernateRequest, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self._edited: Schedule | None = None
        # A manual request that a connection refuses must not supersede a wake. A scheduled one meets the
        # refusal only after it has counted its try, so that it is not retried at every sweep.
        for entry in () if request.scheduled_for else self.entries:
            if isinstance(entry.selector, MemberSelector):
                self.surveyor.open(entry, entry.selector)

    def read_tiers(self, power: PowerMemory, progress: Progress) -> Observation:
        current = len(self.definition.tiers) - progress.finished_tiers
        tiers = _tiers_to_read(self.entries, current) if progress.checked else range(1, current + 1)
        survey = self.surveyor.survey(power, tiers)
        # Before the first stop, every tier must be readable. After it, only the tier whose turn it is.
        needed = survey.of_tier(current) if progress.checked else survey.selections
        errors = [selection.error for selection in needed if selection.error]
        if errors and (not progress.checked or len(errors) == len(needed)):
            raise next((error for error in errors if isinstance(error, OutwaitError)), errors[0])
        gate_warnings = [] if progress.checked else self._record_gates(survey, power)
        if self.request.scheduled_for:
            # Reading the clouds takes time, and a pause made meanwhile must stop even the first batch.
            self._edited = self.read_definition()
        return Observation(survey, gate_warnings=gate_warnings)

    def needs_of(
        self, selection: Selection, survey: Survey, power: PowerMemory, situation: Situation
    ) -> Needs:
        return to_sleep(selection, survey, situation)

    def next_step(self, assessment: Assessment, observation: Observation, situation: Situation) -> Decision:
        power, progress, survey = assessment.power, assessment.progress, observation.survey
        if not progress.checked:
            if reason_not_to := self._check_before_stopping(assessment, survey, situation):
                return reason_not_to
            progress.warnings += observation.gate_warnings
            assessment.warnings += observation.gate_warnings
            # What a partial list hides may be a reason to stop nothing, so every tier is then read again.
            progress.checked = not any(selection.gaps for selection in survey.selections)
        renewals: list[Change] = []
        while number := len(self.definition.tiers) - progress.finished_tiers:
            if number not in survey.tiers:
                return Continue(documents=renewals)
            assessment.tier = number
            if step := self._step_in_tier(number, assessment, observation, situation):
                return replace(step, documents=renewals)
            renewals += _renewals(survey.of_tier(number), survey)
            progress.finished_tiers += 1
        assessment.tier, power.has_acted = None, True
        if power.last and power.last.execution == situation.execution:
            power.last.succeeded = True
        return Done(warnings=progress.warnings, documents=renewals)

    def finished_tiers(self, progress: Progress) -> range:
        last = len(self.definition.tiers)
        return range(last, last - progress.finished_tiers, -1)

    def act(self, step: Act, observation: Observation) -> Mapping[str, Outcome]:
        outcomes = super().act(step, observation)
        # Batches follow one another within one invocation, and an edit must be able to stop the next.
        if len(step.subjects) < len(observation.members):
            with suppress(OutwaitError, Transient):
                self._edited = self.read_definition()
        return outcomes

    def _check_before_stopping(
        self, assessment: Assessment, survey: Survey, situation: Situation
    ) -> Decision | None:
        power, progress = assessment.power, assessment.progress
        if not_found := survey.not_found():
            return Fail(not_found)
        progress.warnings = [warning for selection in survey.selections for warning in selection.warnings]
        progress.warnings += self._limit_unlisted_members(power, survey)
        schedule = replace(self.schedule(situation), power=power)
        if delay := schedule.delay:
            has_begun = any(each.execution == situation.execution for each in situation.attempts.values())
            if self.request.scheduled_for and not has_begun and not schedule.hold_at(situation.now):
                if power.last and power.last.execution == situation.execution:
                    power.last = power.earlier_last
                assessment.skipped = f"{self.request.name} is {delay.reason}, until {rfc3339(delay.until)}."
                progress.warnings = []
                return Done(warnings=[f"{assessment.skipped} {delay.risk}"])
            progress.warnings.append(delay.risk)
        assessment.warnings += progress.warnings
        return _refuse_hazards(survey.selections)

    def _limit_unlisted_members(self, power: PowerMemory, survey: Survey) -> list[str]:
        """The record needs room for a whole cluster, however many members have left it. Debts stay."""
        if survey.not_read_in_full():
            return []
        power.forget(survey.debts.older_keys.values())
        unlisted = sorted(power.stopped_keys() - set(survey.listed_keys(survey.selections)))
        if len(unlisted) <= _MOST_UNLISTED:
            return []
        power.forget(unlisted[_MOST_UNLISTED:])
        return [
            f"{len(unlisted):,} members that {self.request.name} put to sleep are no longer selected by it. "
            f"The next wake will know of only {_MOST_UNLISTED} of them."
        ]

    def _step_in_tier(
        self, number: int, assessment: Assessment, observation: Observation, situation: Situation
    ) -> Decision | None:
        survey, tier = observation.survey, assessment.of_tier(number)
        doubts = [_doubt_about_ownership(needs.selection, survey) for needs in tier]
        clear = [
            needs for needs, doubt in zip(tier, doubts, strict=True) if doubt is None or not needs.pending
        ]
        if refusal := _refuse_hazards([needs.selection for needs in clear]):
            return refusal
        step = plan_tier(clear, self.verb, situation, observation.explained)
        if step is None and len(clear) < len(tier):
            step = next(doubt for needs, doubt in zip(tier, doubts, strict=True) if doubt and needs.pending)
        if step and (reason := self._reason_to_be_awake(situation)):
            hint = "Nothing is wrong. The next sweep wakes whatever was stopped."
            return Fail(Superseded(f"{self.request.name} should now be awake, because {reason}.", hint))
        if not isinstance(step, Batch):
            return step
        if self._has_been_paused(situation.now):
            return Fail(cut_short_by_pause(self.request.name))
        power, cleared = assessment.power, {key for needs in tier for key in needs.cleared}
        owed = replace(step, needs=[need for need in step.needs if need.debt or need.writes[0].earns_wake])
        power.remember(step.selection.entry.id, [need.key for need in owed.needs])
        power.has_acted = True
        debts = [
            survey.debts.write(key, debt, after_clearing=key in cleared)
            for key, debt in self._debts_for(owed, situation.now)
        ]
        return replace(writes.as_step(step), prerequisites=debts)

    def _has_been_paused(self, now: datetime) -> bool:
        return bool(self.request.scheduled_for and (self._edited or self._defined).pause_at(now))

    def _reason_to_be_awake(self, situation: Situation) -> str | None:
        schedule = self._edited or self.schedule(situation)
        power = current_power(self.request.name, situation.memory, schedule.applied)
        wanted = replace(schedule, power=power).wanted(situation.now)
        return wanted.reason if wanted.action == "wake" else None

    def _debts_for(self, batch: Batch, now: datetime) -> Iterator[tuple[str, Debt]]:
        """Every stop writes the debt anew, so that a wake which read it earlier cannot delete it."""
        lands_by = self.context.deadline + timedelta(seconds=batch.group.visibility_seconds)
        for need in batch.needs:
            old, member = need.debt, need.member
            others = {name: until for name, until in old.stops_land_by.items() if until > now} if old else {}
            debt = Debt(
                name=member.name,
                settings=dict(batch.group.combine(old.settings, member.settings) if old else member.settings),
                written_at=now,
                stops_land_by=others | {self.request.name: lands_by},
                created_by=batch.token if old is None or old.created_by == batch.token else None,
            )
            yield need.key, debt

    def _record_gates(self, survey: Survey, power: PowerMemory) -> list[str]:
        if all(isinstance(entry.selector, MemberSelector) for entry in self.entries):
            return []
        from outwait.clusters.gating import Gates

        gates = Gates(self.request.name, self.entries, self.surveyor, self.context)
        return gates.record(survey, replace(self._defined, power=power), dry_run=self.request.dry_run)


def _tiers_to_read(entries: Sequence[Entry], current: int) -> set[int]:
    """The current tier, and the earlier ones that may own some of its members or that its API runs on."""
    tiers = {current} if current else set()
    for entry in reversed(entries):
        later = (other for other in entries if other.number in tiers and other.number > entry.number)
        if any(other.kind == entry.kind or other.selector.runs_on_earlier_tiers for other in later):
            tiers.add(entry.number)
    return tiers


def _doubt_about_ownership(selection: Selection, survey: Survey) -> Wait | Fail | None:
    """A member belongs to the first selector that has it, which a partial list may hide."""
    for earlier in survey.selections:
        if earlier is selection:
            break
        if earlier.entry.kind != selection.entry.kind:
            continue
        if isinstance(earlier.error, OutwaitError):
            return Fail(earlier.error)
        if why := (earlier.error and earlier.error.message) or next(iter(earlier.gaps), None):
            return Wait(f"a complete list of {earlier}, which may share members with {selection}: {why}")
    return None


def _refuse_hazards(selections: Sequence[Selection]) -> Fail | None:
    hazards = [hazard for selection in selections for hazard in selection.hazards()]
    if not hazards:
        return None
    nouns = {selection.selector.noun for selection in selections if selection.hazards()}
    subject = counted(len(hazards), nouns.pop() if len(nouns) == 1 else "member")
    message = f"Stopping {subject} would lose data or not hold: {some_of(hazards, 10, '; ')}."
    return Fail(
        Conflict(message, f"Fix each as it says, or leave it out with `exclude` or the tag `{SKIP_MARK}`.")
    )


def _renewals(selections: Sequence[Selection], survey: Survey) -> list[Change]:
    """A cluster that sleeps for years must not outlive its debts."""
    keys = (key for selection in selections for key in selection.members)
    return [
        survey.debts.write(key, debt.model_copy(update={"written_at": survey.began_at}))
        for key in keys
        if (debt := survey.debts.of(key)) and survey.began_at - debt.written_at > KEPT_FOR / 4
    ]
