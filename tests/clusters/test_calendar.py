"""The calendar, held to a reference that watches a wall clock minute by minute."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, pairwise, takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outwait.clusters.calendar import Calendar
from outwait.clusters.days_off import DateRange, parse_days_off
from outwait.clusters.windows import Window, parse_window
from outwait.clusters.zones import parse_zone

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
CLOCK_CHANGES = [
    ("Europe/Paris", date(2027, 3, 28)),
    ("Europe/Paris", date(2027, 10, 31)),
    ("America/New_York", date(2027, 3, 14)),
    ("Australia/Lord_Howe", date(2027, 4, 4)),  # by half an hour
    ("Australia/Lord_Howe", date(2027, 10, 3)),
    ("America/Santiago", date(2027, 4, 4)),  # at midnight
    ("America/Santiago", date(2027, 9, 5)),
    ("America/Nuuk", date(2027, 3, 28)),  # skips the day's last hour
    ("Asia/Kathmandu", date(2027, 1, 1)),  # never
]


def calendar(*windows, zone="Europe/Paris", holidays=()):
    return Calendar(parse_zone(zone), map(parse_window, windows), map(parse_days_off, holidays))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def open_minutes(windows, days):
    """Every minute that a window covers, counted from the midnight before day 0, a Monday."""
    return {
        day * 1440 + minute
        for day in days
        for window in windows
        if day % 7 in window.days
        for minute in range(window.start, window.end)
    }


def reference(zone, windows, days_off, first_day):
    """For seven days, whether each minute is awake, and the boundaries."""
    monday = datetime.combine(first_day - DAY * (first_day.weekday() + 7), time())
    opened = open_minutes(windows, [n for n in range(28) if (monday + n * DAY).date() not in days_off])
    ordinary = open_minutes(windows, range(21))
    usual = {m % 1440 for m in range(7 * 1440, 14 * 1440) if m - 1 in ordinary and m not in ordinary} or {0}

    start = datetime.combine(first_day, time(), UTC)
    moments = [start + n * MINUTE for n in range(7 * 1440)]
    # The latest time that the clock has shown: it leaps over a gap, and stands still in a repeated hour.
    shown, latest = {}, 0
    for moment in moments:
        latest = shown[moment] = max(
            latest, (moment.astimezone(zone).replace(tzinfo=None) - monday) // MINUTE
        )
    awake = {moment: shown[moment] in opened for moment in moments}

    boundaries = {
        b: "wake" if awake[b] else "hibernate" for a, b in pairwise(moments) if awake[a] != awake[b]
    }
    closing_days = {shown[at] // 1440 for at, action in boundaries.items() if action == "hibernate"}
    for before, moment in pairwise(moments):
        for minute in range(shown[before] + 1, shown[moment] + 1):
            if minute % 1440 in usual and minute // 1440 not in closing_days and not awake[moment]:
                boundaries[moment] = "hibernate"
    return awake, sorted(boundaries.items())


TIMES = st.sampled_from([0, 30, 90, 120, 135, 150, 180, 480, 1200, 1380, 1410]) | st.integers(0, 1439)
WINDOWS = st.builds(
    lambda days, start, end: Window(days, start, end if end > start else end + 1440),
    st.frozensets(st.integers(0, 6), min_size=1) | st.just(frozenset(range(7))),
    TIMES,
    TIMES,
)


@pytest.mark.parametrize(
    ("zone_name", "change"),
    [*CLOCK_CHANGES[:2], *(pytest.param(*each, marks=pytest.mark.large) for each in CLOCK_CHANGES[2:])],
)
@settings(derandomize=True, deadline=None, max_examples=10, database=None)
@given(windows=st.lists(WINDOWS, max_size=3), offsets=st.sets(st.integers(-3, 3), max_size=2))
def test_calendar_agrees_with_a_wall_clock(zone_name, change, windows, offsets):
    zone, days_off = parse_zone(zone_name), {change + offset * DAY for offset in offsets}
    subject = Calendar(zone, windows, [DateRange(day, day) for day in days_off])
    awake, boundaries = reference(zone, windows, days_off, change - 3 * DAY)
    start = datetime.combine(change - 2 * DAY, time(), UTC)
    end = start + 5 * DAY
    expected = [(at, action) for at, action in boundaries if start < at <= end]

    found = takewhile(lambda boundary: boundary.at <= end, subject.boundaries_after(start))
    assert [(boundary.at, boundary.action) for boundary in found] == expected
    edges = [at - step for at, _ in expected for step in (MINUTE, timedelta())]
    for moment in [*edges, *islice(awake, 1440, None, 397)]:
        assert subject.is_awake(moment) == awake[moment]
        if passed := [boundary for boundary in expected if boundary[0] <= moment <= end]:
            latest = subject.latest_boundary(moment)
            assert (latest.at, latest.action) == passed[-1]


def test_weekends_and_holidays_have_a_closing_time():
    office = calendar("Mon-Fri 08:00-20:00", holidays=["FR"])
    easter = islice(office.boundaries_after(utc("2027-03-26T12:00")), 5)
    assert [(boundary.at, boundary.action, boundary.reason) for boundary in easter] == [
        (utc("2027-03-26T19:00"), "hibernate", "awake hours end"),
        (utc("2027-03-27T19:00"), "hibernate", "closing time on a day off"),
        (utc("2027-03-28T18:00"), "hibernate", "closing time on a day off"),
        (utc("2027-03-29T18:00"), "hibernate", "closing time on a holiday (FR)"),
        (utc("2027-03-30T06:00"), "wake", "awake hours begin"),
    ]


def test_an_always_awake_calendar_has_boundaries_only_around_days_off():
    now = utc("2027-03-01T12:00")
    always = calendar("Mon-Sun 00:00-12:00", "Mon-Sun 12:00-24:00")
    assert always.is_awake(now)
    assert always.latest_boundary(now) is None
    assert list(always.boundaries_after(now)) == []

    with_a_break = calendar("Mon-Sun 00:00-24:00", holidays=["2026-08-01", "2027-12-25"])
    assert with_a_break.latest_boundary(now).at == utc("2026-08-01T22:00")
    coming = [boundary.at for boundary in with_a_break.boundaries_after(now)]
    assert coming == [utc("2027-12-24T23:00"), utc("2027-12-25T23:00")]


def test_a_calendar_without_windows_closes_every_midnight():
    latest = calendar().latest_boundary(utc("2027-03-01T12:00"))
    assert (latest.at, latest.action) == (utc("2027-02-28T23:00"), "hibernate")


@pytest.mark.parametrize("windows", [["Mon-Sun 00:00-24:00"], ["Mon-Sun 22:00-06:00", "Mon-Sun 06:00-22:00"]])
@pytest.mark.parametrize("holidays", [["2027-03-28"], ["2026-12-24..2027-01-03", "2027-10-31"], ["FR"]])
def test_skipping_weeks_without_days_off_loses_no_boundary(monkeypatch, windows, holidays):
    def boundaries():
        always = calendar(*windows, holidays=holidays)
        moments = [utc("2027-03-20T12:00") + number * DAY for number in range(14)]
        return [(always.latest_boundary(at), list(islice(always.boundaries_after(at), 4))) for at in moments]

    skipping = boundaries()
    monkeypatch.setattr(Calendar, "_near_days_off", lambda _, starts, *horizon: starts)
    assert skipping == boundaries()
