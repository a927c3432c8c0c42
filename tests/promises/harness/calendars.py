"""What people's definitions and holds mean, worked out from the manual and never with Outwait's code.

Every calendar here is in UTC and is the same each day. Faults leave some things in doubt, such as whether an
aborted wake made its hold, so a cluster has a set of things that it may want. Judges act only on certainty.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

AWAKE, ASLEEP, LEFT_ALONE = "wake", "hibernate", "left alone"
DAY = timedelta(days=1)
NEVER = datetime.fromisoformat("9999-01-01T00:00Z")


class Hours(NamedTuple):
    opens: int
    closes: int

    def __str__(self):
        return f"Mon-Sun {self.opens:02}:00-{self.closes:02}:00"

    def are_open(self, moment):
        within = min(self) <= moment.hour < max(self)
        return within if self.opens < self.closes else not within

    def next(self, action, after):
        """The first opening or closing time that is later than `after`."""
        if self == AROUND_THE_CLOCK:
            return NEVER
        hour = self.opens if action == AWAKE else self.closes
        today = after.replace(hour=hour, minute=0, second=0, microsecond=0)
        return today if today > after else today + DAY

    def next_boundary(self, after):
        return min(self.next(AWAKE, after), self.next(ASLEEP, after))


OFFICE_HOURS = Hours(8, 20)
AROUND_THE_CLOCK = Hours(0, 24)


@dataclass(frozen=True)
class Plan:
    """A definition as its author thinks of it."""

    tiers: tuple
    hours: Hours = OFFICE_HOURS
    auto_wake: bool = True
    schedule: bool = True


class Version(NamedTuple):
    since: datetime
    # None once the cluster is removed.
    plan: Plan | None
    # The apply or the removal that stored it. None for what was staged.
    ask: object = None


@dataclass(frozen=True)
class Hold:
    action: str
    asked_at: datetime
    until: datetime | None
    # From when the run is known to have made its hold. Until then it may have.
    certain_from: datetime
    # The last moment at which it could have made it.
    made_by: datetime


class Cluster:
    """All that one name has meant."""

    def __init__(self, versions, holds):
        self.versions, self.holds = versions, holds

    def plan(self, moment):
        return next((each.plan for each in reversed(self.versions) if each.since <= moment), None)

    def plans(self, first, last):
        """Each plan that was in force at some time between the two, and None if none was."""
        return [self.plan(first), *(each.plan for each in self.versions if first < each.since <= last)]

    def created_at(self, moment):
        return self._unbroken_since(moment, lambda plan: plan)

    def may_want(self, moment):
        plan = self.plan(moment)
        if plan is None or not plan.schedule:
            return {LEFT_ALONE}
        wanted = set()
        for hold in reversed(self._holds_by(moment)):
            ends = self.ends_of(hold, moment)
            if moment < max(ends):
                wanted.add(hold.action)
            if moment >= min(ends):
                wanted |= self._by_the_calendar(plan, moment)
            if hold.certain_from <= moment and hold.asked_at >= self.created_at(moment):
                return wanted
        return wanted | self._by_the_calendar(plan, moment)

    def may_want_between(self, first, last):
        """What is wanted changes only at an edit, a manual action, the end of a hold, or on the hour."""
        changes = [
            *(version.since for version in self.versions),
            *(at for hold in self.holds for at in (hold.asked_at, hold.until or NEVER)),
            last.replace(minute=0, second=0, microsecond=0),
        ]
        moments = {first, last, *(at for at in changes if first < at < last)}
        return set().union(*map(self.may_want, moments))

    def ends_of(self, hold, moment):
        """The times at which it may end: `until`, or the sooner boundary of the calendars then and now."""
        if hold.until:
            return [hold.until]

        def boundaries(last):
            plans = filter(None, self.plans(hold.asked_at, min(last, moment)))
            return [plan.hours.next_boundary(hold.asked_at) for plan in plans] or [NEVER]

        by_now = self.plan(moment).hours.next_boundary(hold.asked_at)
        # A calendar that came and went may have ended it for good, if a sweep acted meanwhile.
        ended_meanwhile = [end for end in boundaries(moment) if end <= moment]
        return [*(min(then, by_now) for then in boundaries(hold.made_by)), *ended_meanwhile]

    def _holds_by(self, moment):
        created_at = self.created_at(moment)
        return [hold for hold in self.holds if hold.asked_at <= moment and hold.made_by >= created_at]

    def _by_the_calendar(self, plan, moment):
        if plan.hours.are_open(moment):
            return {AWAKE if plan.auto_wake else LEFT_ALONE}
        scheduled_since = self._unbroken_since(moment, lambda plan: plan and plan.schedule)
        # The apply may count from when it was asked for, or from when it was stored.
        asked = next(each for each in self.versions if each.since == scheduled_since).ask
        free_until = [
            each.hours.next(ASLEEP, since)
            for each in self.plans(scheduled_since, moment)
            for since in (scheduled_since, asked.started_at if asked else scheduled_since)
        ]
        holds = [hold for hold in self._holds_by(moment) if hold.made_by >= scheduled_since]
        ended_by_hand = any(
            scheduled_since <= hold.asked_at and hold.certain_from <= moment for hold in holds
        )
        if ended_by_hand or moment >= max(free_until):
            return {ASLEEP}
        return {ASLEEP, LEFT_ALONE} if holds or moment >= min(free_until) else {LEFT_ALONE}

    def _unbroken_since(self, moment, holds_for):
        since = NEVER
        for version in self.versions:
            if version.since <= moment:
                since = min(since, version.since) if holds_for(version.plan) else NEVER
        return since
