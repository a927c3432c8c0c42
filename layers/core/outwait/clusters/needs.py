"""What each member of a selection still needs to be asleep or awake. Nothing here reads or writes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from outwait.clock import rfc3339
from outwait.clusters.debts import Debt
from outwait.clusters.survey import Selection, Survey
from outwait.errors import Conflict, OutwaitError, ProviderFailed
from outwait.lifecycle.operation import Situation
from outwait.lifecycle.record import Attempt
from outwait.members import Member, MemberGroup, Power, Write

# How often one run sends a write that takes effect and is then undone by something else.
MOST_ROUNDS = 3

_OFF = (Power.STOPPED, Power.STOPPING)


@dataclass(slots=True)
class Need:
    """One member that is not yet known to be as wanted."""

    key: str
    member: Member
    debt: Debt | None
    # The last write to it by any run, and the same again if this run sent it.
    attempt: Attempt | None
    own: Attempt | None
    # Why nothing may be sent to it, or believed of it, yet.
    unsettled: str | None
    # Why its debt cannot be read. Its saved settings may still be recovered, so nothing is written over it.
    debt_error: OutwaitError | None = None
    writes: Sequence[Write] = ()
    # Why it is not finished, even if it looks as wanted and may be written to.
    held_by: str | None = None

    @property
    def landed(self) -> list[str]:
        """The names of this run's writes that have taken effect. Each attempt carries the list forward."""
        if self.own is None:
            return []
        return [
            *self.own.details.get("landed", ()),
            *([self.own.action] if self.own.state == "landed" else []),
        ]

    @property
    def is_ignored(self) -> bool:
        """Whether this run has sent the next write before, to no effect. Attempts carry that forward."""
        own = self.own
        if own is None or not self.writes or own.action != self.writes[0].name:
            return False
        return own.state == "lapsed" or bool(own.details.get("ignored"))

    @property
    def problem(self) -> OutwaitError | None:
        """Why this run has given up on it."""
        if self.debt_error:
            return self.debt_error
        if self.own and self.own.problem and not self.own.is_open:
            return self.own.problem.error()
        if self.member.fault and not self.unsettled:
            return ProviderFailed(self.member.fault)
        if self.writes and not self.unsettled and self.landed.count(self.writes[0].name) >= MOST_ROUNDS:
            by_whom = f" ({self.member.reason})" if self.member.reason else ""
            return Conflict(
                f"something else undid the {self.writes[0].name} {MOST_ROUNDS} times{by_whom}",
                "Turn off whatever manages it too, or leave it out with `exclude`.",
            )
        return None

    @property
    def reason(self) -> str | None:
        if problem := self.problem:
            return problem.message
        if reason := (self.own and self.own.reason) or self.member.reason:
            return reason
        if self.own and self.own.state == "lapsed":
            return f"the {self.own.action} was accepted, but it stayed {self.member.status}"
        if self.is_ignored:
            return f"an earlier {self.writes[0].name} had no effect, or something else undid it"
        return None


@dataclass(frozen=True)
class Needs:
    selection: Selection
    pending: list[Need] = field(default_factory=list)
    # The keys of members whose debts have ended.
    cleared: list[str] = field(default_factory=list)


def to_sleep(selection: Selection, survey: Survey, situation: Situation) -> Needs:
    needs = Needs(selection)
    for group, need in _members(selection, survey, situation):
        if _was_refused_its_first_stop(need):
            needs.cleared.append(need.key)
            need.debt = None
        need.writes = group.sleep_writes(need.member)
        if (
            need.writes
            or need.unsettled
            or need.member.power is not Power.STOPPED
            or _task_failed(group, need)
        ):
            needs.pending.append(need)
    return needs


def to_wake(
    selection: Selection,
    survey: Survey,
    situation: Situation,
    *,
    cluster: str,
    stopped: Collection[str],
    starts_all: bool,
) -> Needs:
    """`stopped` holds the keys of what the cluster put to sleep, and has not yet seen ready."""
    needs = Needs(selection)
    for group, need in _members(selection, survey, situation):
        member, debt = need.member, need.debt
        if debt:
            need.writes = _restoring(group, need, debt)
            need.held_by = _stop_by_another(debt, cluster, survey)
            if not (need.writes or need.unsettled or need.held_by):
                needs.cleared.append(need.key)
        elif starts_all and not group.sizes:
            need.writes = group.wake_writes(member, member.settings)
        # One that is off with nothing to restore was turned off by somebody else, and is not waited for.
        is_awaited = debt or need.own or need.key in stopped
        is_coming = is_awaited and member.power not in (Power.RUNNING, *_OFF)
        is_in_doubt = need.debt_error and member.power is not Power.RUNNING
        if (
            need.writes
            or need.unsettled
            or need.held_by
            or is_coming
            or is_in_doubt
            or _task_failed(group, need)
        ):
            needs.pending.append(need)
    return needs


def _members(
    selection: Selection, survey: Survey, situation: Situation
) -> Iterator[tuple[MemberGroup, Need]]:
    if selection.group is None:
        return
    attempts, unsettled, debts = situation.attempts, situation.unsettled, survey.debts
    for key, member in selection.members.items():
        # Format 1 stored its attempts under the bare id, and an upgrade may find one still open.
        older = member.id if key in debts.older_keys else key
        attempt = attempts.get(key) or attempts.get(older)
        own = attempt if attempt and attempt.execution == situation.execution else None
        waiting_for = unsettled.get(key) or unsettled.get(older)
        error = debts.unreadable.get(key) or debts.unreadable.get(debts.older_keys.get(key, key))
        yield selection.group, Need(key, member, debts.of(key), attempt, own, waiting_for, error)


def _task_failed(group: MemberGroup, need: Need) -> bool:
    """Where a write shows before its work has ended, it goes on showing after the work has failed."""
    return (
        group.waits_for_tasks
        and need.own is not None
        and need.own.state == "failed"
        and bool(need.own.problem)
    )


def _was_refused_its_first_stop(need: Need) -> bool:
    """An older debt must survive a refusal, as an earlier stop may be the reason for it."""
    own, debt = need.own, need.debt
    return bool(own and debt and own.state == "refused" and debt.created_by == own.details.get("token"))


def _restoring(group: MemberGroup, need: Need, debt: Debt) -> Sequence[Write]:
    writes = group.wake_writes(need.member, group.combine(debt.settings, need.member.settings))
    if need.own is None or need.member.power in _OFF or debt.written_at > need.own.sent_at:
        return writes
    # Once a size is back, an autoscaler may move it at any moment. Sending it again would start a fight.
    return [write for write in writes if write.name not in need.landed]


def _stop_by_another(debt: Debt, cluster: str, survey: Survey) -> str | None:
    for name, until in debt.stops_land_by.items():
        if name != cluster and survey.began_at < until:
            return f"a stop by the cluster {name} may still land, until {rfc3339(until)}"
    return None
