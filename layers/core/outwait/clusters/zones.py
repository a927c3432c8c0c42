"""Time zones, and the instant at which a local time falls due."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

# What people mean by an abbreviation. Some stand for several places.
_ABBREVIATIONS = {
    abbreviation: zones
    for abbreviations, zones in {
        "et est edt": "America/New_York",
        "ct cdt": "America/Chicago",
        "cst": "America/Chicago or Asia/Shanghai",
        "mt mst mdt": "America/Denver or America/Phoenix",
        "pt pst pdt": "America/Los_Angeles",
        "brt": "America/Sao_Paulo",
        "gmt bst uk": "Europe/London",
        "west": "Europe/Lisbon",
        "cest mez mesz": "Europe/Paris or Europe/Berlin",
        "eest": "Europe/Athens or Europe/Helsinki",
        "ist": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
        "sgt": "Asia/Singapore",
        "jst": "Asia/Tokyo",
        "kst": "Asia/Seoul",
        "aest aedt": "Australia/Sydney or Australia/Brisbane",
        "nzst nzdt": "Pacific/Auckland",
    }.items()
    for abbreviation in abbreviations.split()
}
_USE_A_CITY = "use an IANA name such as Europe/Paris"


def parse_zone(text: str) -> ZoneInfo:
    """An IANA zone, named in any case. `zone.key` is its canonical spelling."""
    names = _zone_names()
    wanted = text.strip().casefold()
    if wanted in names:
        return _load(names[wanted])
    raise ValueError(f"{text!r} is not a time zone; {_fix_for(wanted[:64].replace(' ', '_'))}")


def zone_warnings(zone: ZoneInfo) -> Iterator[str]:
    """A few IANA names don't mean what they seem to: EST has no summer time, and Etc/GMT+5 is UTC-5."""
    meant = _ABBREVIATIONS.get(zone.key.casefold())
    if meant or re.fullmatch("Etc/GMT[+-][1-9][0-9]?", zone.key):
        hours = (datetime.now(zone).utcoffset() or timedelta()) // timedelta(hours=1)
        fix = f"use {meant}" if meant else _USE_A_CITY
        offset = f"UTC{hours:+}" if hours else "UTC"
        yield f"The time zone {zone.key} is {offset} all year, with no summer time. For local time, {fix}."


def _fix_for(wanted: str) -> str:
    if wanted in _ABBREVIATIONS:
        return f"use {_ABBREVIATIONS[wanted]}"
    # Abbreviations and offsets that differ by one character are hours apart, so none is ever suggested.
    places = {key: name for key, name in _zone_names().items() if "etc/" not in key and not name.isupper()}
    spellings = {key.rpartition("/")[2]: name for key, name in places.items()} | places
    nearest = get_close_matches(wanted, spellings, n=1, cutoff=0.8 if len(wanted) > 4 else 1)
    return f"did you mean {spellings[nearest[0]]!r}?" if nearest else _USE_A_CITY


def local_to_utc(local: datetime, zone: ZoneInfo) -> datetime:
    """A naive local time that DST skips falls due at the end of the gap; a repeated one, the first time."""
    by_old_offset = local.replace(tzinfo=zone, fold=0).astimezone(UTC)
    by_new_offset = local.replace(tzinfo=zone, fold=1).astimezone(UTC)
    if by_old_offset <= by_new_offset:
        return by_old_offset
    # The time is skipped, and the clocks jump somewhere between its two readings.
    seconds = range(int(by_new_offset.timestamp()), int(by_old_offset.timestamp()) + 1)
    jump = bisect_left(seconds, local, key=lambda at: datetime.fromtimestamp(at, zone).replace(tzinfo=None))
    return datetime.fromtimestamp(seconds[jump], UTC)


def on_day(day: date, minutes: int, zone: ZoneInfo) -> datetime:
    """When the local clock reads `minutes` past the midnight that starts `day`, in UTC."""
    return local_to_utc(datetime.combine(day, time()) + timedelta(minutes=minutes), zone)


@cache
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in (files("tzdata") / "zones").read_text("ascii").split()}


@cache
def _load(name: str) -> ZoneInfo:
    # ZoneInfo(name) prefers the host's zone data, so a laptop and Lambda could disagree.
    with (files("tzdata") / "zoneinfo" / name).open("rb") as data:
        return ZoneInfo.from_file(data, key=name)
