"""When the deployed schedules fire, by EventBridge Scheduler's rules for cron and time zones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from outwait.clusters.zones import parse_zone

# Scheduler counts from Sunday as 1.
_DAYS = {name: number for number, name in enumerate(("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"), 1)}
_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Cron:
    """A weekly cron expression: one that leaves the day of the month, the month and the year open."""

    minutes: frozenset[int]
    hours: frozenset[int]
    weekdays: frozenset[int]
    zone: ZoneInfo

    @classmethod
    def parse(cls, expression: str, zone: str) -> "Cron":
        minute, hour, day, month, weekday, year = expression.removeprefix("cron(").removesuffix(")").split()
        if (day, month, year) != ("?", "*", "*"):
            raise ValueError(f"{expression} is not a weekly schedule")
        return cls(_field(minute, 0, 59), _field(hour, 0, 23), _field(weekday, 1, 7), parse_zone(zone))

    def fires_at(self, moment: datetime) -> bool:
        """A skipped local time never fires, and a repeated one fires once."""
        local = moment.astimezone(self.zone)
        return (
            local.minute in self.minutes
            and local.hour in self.hours
            and local.isoweekday() % 7 + 1 in self.weekdays
            and not local.fold
        )


@dataclass(frozen=True)
class DeployedSchedule:
    logical_id: str
    cron: Cron
    target_arn: str
    input: str


@dataclass(frozen=True)
class Firing:
    """One time at which a schedule invokes its target."""

    at: datetime
    schedule: DeployedSchedule


def firings(schedules: Sequence[DeployedSchedule], after: datetime, until: datetime) -> Iterator[Firing]:
    moment = after.replace(second=0, microsecond=0) + _MINUTE
    while moment <= until:
        yield from (Firing(moment, schedule) for schedule in schedules if schedule.cron.fires_at(moment))
        moment += _MINUTE


def _field(text: str, lowest: int, highest: int) -> frozenset[int]:
    everything = list(range(lowest, highest + 1))
    values: set[int] = set()
    for part in text.split(","):
        span, _, step = part.partition("/")
        ends = [lowest, highest] if span == "*" else [_DAYS.get(end) or int(end) for end in span.split("-")]
        first, last = ends[0], highest if step and len(ends) == 1 else ends[-1]
        # A range may wrap, as FRI-MON does.
        from_first = everything[first - lowest :] + everything[: first - lowest]
        values.update(from_first[: from_first.index(last) + 1 : int(step or 1)])
    return frozenset(values)
