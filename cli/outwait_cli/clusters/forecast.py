"""A definition's coming days, worked out offline."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from zoneinfo import ZoneInfo

from outwait.clock import SystemClock
from outwait.clusters.calendar import Boundary, Calendar
from outwait.clusters.definition import Definition
from outwait.clusters.until import parse_timestamp
from outwait.clusters.zones import local_to_utc, on_day
from outwait.context import OfficeHours
from outwait.errors import InvalidRequest

_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Forecast:
    """From `start`, inclusive, to `end`."""

    definition: Definition
    calendar: Calendar
    start: datetime
    end: datetime
    warnings: list[str]

    def changes(self) -> list[Boundary]:
        """The changes of state that the schedule makes."""
        if not self.definition.schedule:
            return []
        return [edge for edge in self._edges() if edge.action == "hibernate" or self.definition.auto_wake]

    def awake_spans(self) -> list[tuple[datetime, datetime]]:
        moments = [self.start, *(edge.at for edge in self._edges()), self.end]
        return [
            (start, end) for start, end in pairwise(moments) if start < end and self.calendar.is_awake(start)
        ]

    def _edges(self) -> Iterator[Boundary]:
        boundaries = self.calendar.boundaries_after(self.start - _INSTANT)
        for boundary in takewhile(lambda each: each.at < self.end, boundaries):
            if boundary.action == "wake" or self.calendar.is_awake(boundary.at - _INSTANT):
                yield boundary


def forecast(definition: Definition, start_text: str | None, days: int, *, whole_days: bool) -> Forecast:
    """With no start, it begins now, or for `whole_days` at the last local midnight."""
    office = OfficeHours()
    calendar = definition.calendar(office)
    start = _parse_start(start_text, calendar.zone)
    if whole_days and start_text is None:
        start = on_day(start.astimezone(calendar.zone).date(), 0, calendar.zone)
    # Days on the local clock, so that one with a DST change still counts as one.
    end = local_to_utc(start.astimezone(calendar.zone).replace(tzinfo=None) + timedelta(days), calendar.zone)
    warnings = definition.calendar_warnings(office)
    if not definition.schedule:
        warnings.append(f"{definition.name} has `schedule: false`, so nothing follows this calendar.")
    return Forecast(definition, calendar, start, end, warnings)


def _parse_start(text: str | None, zone: ZoneInfo) -> datetime:
    if text is None:
        return SystemClock().now()
    try:
        return parse_timestamp(text, zone)
    except ValueError as error:
        raise InvalidRequest(f"--from: {error}", "Correct it, or leave it out to start now.") from None
