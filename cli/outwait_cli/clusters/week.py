"""The coming days as a grid: a row for each day, and a cell for each half hour."""

from datetime import date, datetime, timedelta
from itertools import count, takewhile

from outwait.clusters.windows import MINUTES_PER_DAY
from outwait.clusters.zones import on_day
from outwait_cli import terminal
from outwait_cli.clusters.forecast import Forecast
from outwait_cli.terminal import Part

Span = tuple[datetime, datetime]

_CELL_MINUTES = 30
_HOUR = timedelta(hours=1)


def show_forecast(forecast: Forecast) -> None:
    calendar, spans = forecast.calendar, forecast.awake_spans()
    windows = ", ".join(map(str, calendar.windows)) or "never"
    terminal.say((forecast.definition.name, "bold"), f"  awake {windows} ({calendar.zone.key})")
    terminal.say()
    terminal.say((" " * 11 + "".join(f"{hour:02}    " for hour in range(0, 24, 3)), "dim"))
    first = forecast.start.astimezone(calendar.zone).date()
    days = (first + timedelta(number) for number in count())
    for day in takewhile(lambda day: on_day(day, 0, calendar.zone) < forecast.end, days):
        terminal.say(f"{day:%a %d %b} ", *_cells(forecast, spans, day), " ", _caption(forecast, spans, day))
    terminal.say()
    if forecast.definition.schedule:
        total = (forecast.end - forecast.start) / _HOUR
        asleep = total - sum((end - start) / _HOUR for start, end in spans)
        terminal.say(
            f"Asleep for {round(asleep, 1):g} of {round(total, 1):g} hours: ",
            (f"{asleep / total:.0%} saved", "bold"),
            ".",
        )
        if not forecast.definition.auto_wake:
            terminal.say(
                "With `auto_wake: false`, it also sleeps through those hours until someone wakes it."
            )


def _cells(forecast: Forecast, spans: list[Span], day: date) -> list[Part]:
    cells: list[Part] = []
    for minute in range(0, MINUTES_PER_DAY, _CELL_MINUTES):
        start, end = (on_day(day, at, forecast.calendar.zone) for at in (minute, minute + _CELL_MINUTES))
        if start == end or end <= forecast.start or start >= forecast.end:
            cells.append(" ")
        else:
            cells.append(("█", "green") if _within(spans, start, end) else ("·", "dim"))
    return cells


def _caption(forecast: Forecast, spans: list[Span], day: date) -> Part:
    zone = forecast.calendar.zone
    midnight = on_day(day, MINUTES_PER_DAY, zone)
    hours = ", ".join(
        f"{start.astimezone(zone):%H:%M}-{'24:00' if end == midnight else f'{end.astimezone(zone):%H:%M}'}"
        for start, end in _within(spans, on_day(day, 0, zone), midnight)
    )
    if forecast.calendar.day_off(day):
        return f"{hours} holiday".strip(), "yellow"
    return hours


def _within(spans: list[Span], first: datetime, last: datetime) -> list[Span]:
    return [(max(start, first), min(end, last)) for start, end in spans if start < last and first < end]
