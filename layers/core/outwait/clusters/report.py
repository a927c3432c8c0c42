"""A cluster in a result's `output`."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby, islice

from outwait.clock import rfc3339
from outwait.clusters.calendar import Boundary
from outwait.clusters.entries import Entry
from outwait.clusters.schedule import Schedule
from outwait.clusters.stored import ClusterState, Counts, LastAction, PowerMemory
from outwait.clusters.upcoming import next_change
from outwait.lifecycle.operation import Json
from outwait.lifecycle.record import Problem
from outwait.members import Member, MemberSelector
from outwait.wording import NAMES_SHOWN

_CUT_SHORT = Problem(
    code="Internal",
    message="The run ended without recording how. It was stopped, it crashed, or an older Outwait ran it.",
    hint="Look at its execution. Running it again is safe.",
)


def report(schedule: Schedule, now: datetime, unfinished: Iterable[tuple[Member, str | None]] = ()) -> Json:
    """`unfinished` are the members that are not as the last action wants them, each with the reason."""
    power = schedule.power
    whole = _summary(schedule.entries, power)
    if power.census:
        whole |= {"state": power.census.state, "machines": power.census.machines.model_dump()}
        whole["owed"] = len(power.owed or power.stopped_keys())
    hold = schedule.hold_at(now) if schedule.definition.schedule else None
    end = schedule.hold_end(hold) if hold else None
    return {
        "name": schedule.definition.name,
        **whole,
        "stragglers": [
            {"name": member.name, "status": member.status, "reason": reason}
            for member, reason in islice(unfinished, NAMES_SHOWN)
        ],
        "until": rfc3339(hold.until) if hold and hold.until else None,
        "hold": hold
        and {"action": hold.action, "until": end and rfc3339(end), "by": hold.by, "note": hold.note},
        "last_action": power.last and _last_action(power.last, is_running=schedule.is_running),
        "next": change(next_change(schedule, now, owes=whole["owed"] > 0)),
        "tiers": [
            _tier(number, list(entries), power)
            for number, entries in groupby(schedule.entries, lambda entry: entry.number)
        ],
    }


def blank_report(name: str) -> Json:
    """For a cluster that does not exist, or whose records cannot be read."""
    nothing = dict.fromkeys(("until", "hold", "last_action", "next"))
    return {"name": name, **_summary((), PowerMemory()), "stragglers": [], **nothing, "tiers": []}


def change(event: Boundary | LastAction | None) -> Json | None:
    return {"action": event.action, "at": rfc3339(event.at), "reason": event.reason} if event else None


def _last_action(last: LastAction, *, is_running: bool) -> Json:
    error = None if last.succeeded or is_running else last.error or _CUT_SHORT
    if error:
        status = "TIMED_OUT" if error.code == "TimedOut" else "FAILED"
    else:
        status = "SUCCEEDED" if last.succeeded else "RUNNING"
    details = last.model_dump(include={"tries", "execution", "by", "note", "warnings"})
    details["tried_at"] = rfc3339(last.began_at or last.at)
    return {**(change(last) or {}), "status": status, "error": error and error.model_dump(), **details}


def _tier(number: int, entries: Sequence[Entry], power: PowerMemory) -> Json:
    description = " + ".join(entry.selector.describe() for entry in entries)
    tier = {"number": number, "description": description, **_summary(entries, power)}
    nouns = {entry.selector.noun for entry in entries if isinstance(entry.selector, MemberSelector)}
    if not nouns:
        return {**tier, "state": "gate", "noun": "member"}
    return {**tier, "noun": nouns.pop() if len(nouns) == 1 else "member"}


def _summary(entries: Sequence[Entry], power: PowerMemory) -> Json:
    snapshots = [
        power.snapshots.get(each.id) for each in entries if isinstance(each.selector, MemberSelector)
    ]
    known = [snapshot for snapshot in snapshots if snapshot]
    counts = Counts(
        **{name: sum(getattr(each.machines, name) for each in known) for name in Counts.model_fields}
    )
    is_known = counts.total > 0 and all(snapshot and snapshot.is_complete for snapshot in snapshots)
    state: ClusterState = "unknown"
    if is_known and counts.other < counts.total:
        state = "running" if counts.running == counts.total else "mixed"
        state = "hibernated" if counts.stopped == counts.total else state
    return {"state": state, "machines": counts.model_dump(), "owed": sum(each.owed for each in known)}
