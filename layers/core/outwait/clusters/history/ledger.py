"""The ledger: what the savings report needs of a cluster's past, as one small document for each week.

A report on 400 days therefore reads about 58 documents of a cluster, in one query, and none of its history.
"""

import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import count, groupby

from pydantic import Field

from outwait.clusters.tally import Event
from outwait.errors import OutwaitError, Transient
from outwait.lifecycle.record import Document, damaged
from outwait.storage import LONGEST_CHANGE, Change, Store, Stored

KEPT_FOR = timedelta(days=400)

# What concerns the whole stack is kept under this name. No cluster's name has an underscore.
EVERY_CLUSTER = "_every"

# Every cluster writes at closing time, and one DynamoDB partition takes 1,000 writes a second.
_PARTITIONS = 256
_WRITE_TRIES = 5


class Week(Document):
    """One stored document: a week's events, or a part of them."""

    events: list[Event] = Field([])


def key_prefix(kind: str, name: str) -> str:
    return f"{kind}-{zlib.crc32(name.encode()) % _PARTITIONS:02x}/{name}/"


def file_events(store: Store, name: str, events: Iterable[Event], now: datetime) -> None:
    """Add those that the ledger does not have yet."""
    for week, its_events in groupby(sorted(events, key=_week_of), _week_of):
        new = list(its_events)
        for _ in range(_WRITE_TRIES):
            changes = list(_additions(store, name, week, new))
            if not changes or store.change_many(changes, now):
                break
        else:
            raise Transient(f"other runs kept changing the ledger of {name}")


def read_events(store: Store, name: str, since: datetime | None, warnings: list[str]) -> Iterator[Event]:
    """All from the week of `since` on. A document that cannot be read is left out, with a warning."""
    prefix = key_prefix("ledger", name)
    for stored in store.scan(prefix, f"{prefix}{_monday(since)}" if since else ""):
        if document := _parse(stored):
            yield from document.events
        else:
            warnings.append(f"{damaged(stored.key).message} The figures of that week are incomplete.")


def _additions(store: Store, name: str, week: date, events: list[Event]) -> Iterator[Change]:
    """A week that outgrows one document goes on in further parts."""
    keys = (f"{key_prefix('ledger', name)}{week}/{part}" for part in count())
    expires_at = datetime.combine(week + timedelta(weeks=1), time(), UTC) + KEPT_FOR
    missing = {event.identity: event for event in events}
    # Finalize's role may not query, so the parts are read one by one.
    key, last = next(keys), None
    while stored := store.get(key):
        document = _parse(stored)
        for event in document.events if document else ():
            missing.pop(event.identity, None)
        key, last = next(keys), (stored, document) if document else None
    waiting = list(missing.values())
    if last and _fill(last[1], waiting):
        yield Change(last[0].key, last[0].body, last[1].serialise(), expires_at)
    while _fill(document := Week(), waiting):
        yield Change(key, None, document.serialise(), expires_at)
        key = next(keys)


def _fill(document: Week, waiting: list[Event]) -> bool:
    """Move as many events as fit into the document, and say whether there were any."""
    room, before = LONGEST_CHANGE - len(document.serialise()), len(waiting)
    while waiting and (room := room - len(waiting[0].model_dump_json(exclude_none=True)) - 1) >= 0:
        document.events.append(waiting.pop(0))
    return len(waiting) < before


def _parse(stored: Stored) -> Week | None:
    """None if it is damaged, or from a newer Outwait. Either way it is left as it is."""
    try:
        return Week.parse(stored)
    except OutwaitError:
        return None


def _week_of(event: Event) -> date:
    """A sleep is filed under its end, so that a report finds all of its own from its first week on."""
    return _monday(event.end if event.kind == "sleep" and event.end else event.start)


def _monday(moment: datetime) -> date:
    day = moment.astimezone(UTC).date()
    return day - timedelta(days=day.weekday())
