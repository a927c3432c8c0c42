"""Warnings about a provider's backups and maintenance that always fall while a cluster sleeps."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache

from outwait.clusters.calendar import Calendar
from outwait.members import Member, Upkeep
from outwait.wording import some_of

_WEEK = timedelta(weeks=1)


def missed_upkeep(members: Iterable[Member], calendar: Calendar, now: datetime) -> Iterator[str]:
    """It goes by the coming week without its holidays, which would make every window look missed."""
    usual = Calendar(calendar.zone, calendar.windows)

    @cache
    def is_missed(upkeep: Upkeep) -> bool:
        first = now + (upkeep.begins - now) % upkeep.every
        return not any(usual.is_awake(first + turn * upkeep.every) for turn in range(_WEEK // upkeep.every))

    missed: dict[tuple[str, str], list[str]] = {}
    for member in members:
        for upkeep in filter(is_missed, member.upkeep):
            missed.setdefault((upkeep.name, upkeep.loss), []).append(f"{member.name} ({upkeep.hours})")
    for (name, loss), whose in missed.items():
        yield f"The {name} of {some_of(whose, 5)} never begins in awake hours, so {loss}. Move it into them."
