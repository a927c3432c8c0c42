"""How a hibernate or wake enters a cluster's record. Nothing here reads or writes."""

from datetime import datetime, timedelta

from outwait.clock import rfc3339
from outwait.clusters.entries import tiers_digest
from outwait.clusters.power_requests import HibernateRequest
from outwait.clusters.schedule import Schedule
from outwait.clusters.stored import Hold, LastAction, PowerAction

# Runs of one action may overlap. Older ones than these just read their tiers again.
_RUNS_REMEMBERED = 2
_SURELY_DEAD = timedelta(minutes=10)


def why_skipped(schedule: Schedule, action: PowerAction, now: datetime) -> str | None:
    """Why a scheduled run should do nothing. The sweep's view may be minutes old, or copied by hand."""
    wanted = schedule.wanted(now)
    if wanted.action != action:
        return f"The {action} is not due, because {wanted.reason}. Nothing was done."
    if schedule.due(now) is None:
        return f"The {action} is not due, because it has succeeded already. Nothing was done."
    return None


def begin_scheduled(schedule: Schedule, execution: str, now: datetime) -> None:
    due, last = schedule.due(now), schedule.power.last
    assert due is not None, "why_skipped lets only a due run through"
    begun = LastAction(
        action=due.action, at=due.at, reason=due.reason, execution=execution, scheduled=True, tries=due.tries
    )
    if last and due.tries > 1:
        begun.starts_all, begun.by, begun.note = last.starts_all, last.by, last.note
    _begin(schedule, begun, now)


def begin_manual(schedule: Schedule, hold: Hold, *, starts_all: bool) -> None:
    power = schedule.power
    power.earlier_hold, power.hold = power.hold, hold
    begun = LastAction(
        action=hold.action,
        at=hold.since,
        reason="by hand",
        execution=hold.execution,
        scheduled=False,
        starts_all=starts_all,
        by=hold.by,
        note=hold.note,
    )
    _begin(schedule, begun, hold.since)


def hold_for(
    schedule: Schedule,
    action: PowerAction,
    request: HibernateRequest,
    execution: str,
    since: datetime,
    until: datetime | None,
) -> Hold:
    boundary = next(schedule.calendar.boundaries_after(since), None)
    return Hold(
        action=action,
        execution=execution,
        since=since,
        until=until,
        next_boundary=boundary.at if boundary else None,
        by=request.by,
        note=request.note,
    )


def _begin(schedule: Schedule, begun: LastAction, began_at: datetime) -> None:
    power, last = schedule.power, schedule.power.last
    begun.began_at, begun.tiers = began_at, tiers_digest(schedule.entries)
    if last and last.action == begun.action:
        begun.earlier_error = _failure_of(last, began_at, is_running=schedule.is_running)
        power.progress = dict(list(power.progress.items())[-_RUNS_REMEMBERED:])
    else:
        # This action undoes the tiers that earlier runs had finished.
        power.progress = {}
    power.earlier_last, power.last = last, begun


def _failure_of(last: LastAction, now: datetime, *, is_running: bool) -> str | None:
    if last.succeeded:
        return None
    # A run without an error may still be alive, waiting for the lease. Only a long silence proves its death.
    is_in_doubt = last.error is None and (is_running or now < (last.began_at or last.at) + _SURELY_DEAD)
    if is_in_doubt or (last.error and last.error.code == "Superseded"):
        return last.earlier_error
    return last.error.code if last.error else "Internal"


def describe_hold(schedule: Schedule, hold: Hold) -> str:
    """ "awake until 2027-03-01T23:00:00Z"."""
    end = schedule.hold_end(hold)
    state = "awake" if hold.action == "wake" else "asleep"
    return f"{state} until {rfc3339(end) if end else 'somebody says otherwise'}"


def replaced_hold(schedule: Schedule, execution: str) -> str | None:
    """A warning if this run's hold overrides a time that was asked for, or somebody else's wish."""
    old, new = schedule.power.earlier_hold, schedule.power.hold
    if old is None or new is None or new.execution != execution or not schedule.definition.schedule:
        return None
    end = schedule.hold_end(old)
    is_same = (old.action, end) == (new.action, schedule.hold_end(new))
    if is_same or (end and end <= new.since) or (old.until is None and old.by == new.by):
        return None
    note = f" ({old.note})" if old.note else ""
    return (
        f"This replaces a hold that {old.by or 'somebody'} set at {rfc3339(old.since)}{note}, "
        f"which kept the cluster {describe_hold(schedule, old)}."
    )
