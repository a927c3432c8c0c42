"""The part of a cluster's record that says since when each tier sleeps. Nothing here reads or writes.

It is saved in the writes that a run makes anyway, so it costs none of its own and outlives a run that is
aborted. Finalize moves what has ended from here to the ledger.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel

from outwait.clusters.entries import Entry, digest
from outwait.fields import MAX_TIMEOUT_SECONDS
from outwait.members import MemberSelector

# The record has little room to spare. Only a long series of runs that never reach Finalize needs this many.
_MOST_KEPT = 60
_SURELY_ENDED = timedelta(seconds=MAX_TIMEOUT_SECONDS, hours=1)

EventKind = Literal["sleep", "wake", "failed_wake", "failed_hibernate", "hold", "release", "pause", "resume"]


class Event(BaseModel):
    """One thing that a report counts or marks."""

    kind: EventKind
    # A digest of the tier that slept, or of the execution.
    source: str
    start: AwareDatetime
    # For a hold or pause, the end that was planned, if any. A later event may cut it short.
    end: AwareDatetime | None = None
    # For a sleep: how many tiers the cluster had, gates aside, and what an hour of this one saved.
    tiers: int | None = None
    hourly_cost: float | None = None
    # A failure's error code, or the action that a hold kept in force.
    detail: str | None = None
    by: str | None = None
    note: str | None = None

    @property
    def identity(self) -> tuple[str, str, datetime]:
        """The same however often a retried handler works the event out."""
        return self.kind, self.source, self.start


class PricedTier(NamedTuple):
    number: int
    # The same for as long as the tier selects the same things.
    id: str
    # By entry id.
    costs: dict[str, float | None]

    def hourly_cost(self, found_off: Collection[str] = ()) -> float | None:
        """What somebody else had turned off is no saving of ours."""
        ours = [cost for entry_id, cost in self.costs.items() if entry_id not in found_off]
        priced = [cost for cost in ours if cost is not None]
        return sum(priced) if priced or not ours else None


def priced_tiers(entries: Sequence[Entry]) -> list[PricedTier]:
    """The tiers that have members, which leaves out those that are only gates."""
    tiers = []
    for number, its in groupby(entries, lambda entry: entry.number):
        costs = {
            each.id: each.selector.hourly_cost for each in its if isinstance(each.selector, MemberSelector)
        }
        tiers += [PricedTier(number, digest(sorted(costs)), costs)] if costs else []
    return tiers


class Sleep(BaseModel):
    since: datetime
    # When a later run last found it still asleep.
    seen_at: datetime | None = None
    # Saved before a start is sent. It counts as the end, unless every start turns out to have been refused.
    start_sent_at: datetime | None = None
    tiers: int
    hourly_cost: float | None = None
    # The ids of its entries in which Outwait had nothing to stop.
    found_off: list[str] = []


class Tally(BaseModel):
    # By the tier's id.
    asleep: dict[str, Sleep] = {}
    # Sleeps that have ended, and that the ledger may not have yet.
    ended: list[Event] = []
    # Each run that has begun and not reached Finalize, as the failure that it is if it never does.
    unfinished: list[Event] = []

    def end(self, tier_id: str, at: datetime) -> None:
        sleep = self.asleep.pop(tier_id)
        end = min(at, sleep.start_sent_at or at)
        if end > sleep.since:
            event = Event(
                kind="sleep",
                source=tier_id,
                start=sleep.since,
                end=end,
                tiers=sleep.tiers,
                hourly_cost=sleep.hourly_cost,
            )
            self.ended = [*self.ended, event][-_MOST_KEPT:]

    def end_all(self, at: datetime) -> None:
        for tier_id in list(self.asleep):
            self.end(tier_id, at)

    def catch_up(self, tiers: Sequence[PricedTier], edited_at: datetime) -> None:
        """An edit ends the sleep of a tier that it dropped, and a new price counts from the edit on."""
        by_id = {tier.id: tier for tier in tiers}
        for tier_id, sleep in list(self.asleep.items()):
            tier = by_id.get(tier_id)
            cost = tier.hourly_cost(sleep.found_off) if tier else None
            if tier and (sleep.tiers, sleep.hourly_cost) == (len(tiers), cost):
                continue
            self.end(tier_id, edited_at)
            if tier:
                news = {"since": max(sleep.since, edited_at), "tiers": len(tiers), "hourly_cost": cost}
                self.asleep[tier_id] = sleep.model_copy(update=news)

    def begin_run(self, failure: Event) -> None:
        self.finish_run(failure.source)
        self.unfinished = [*self.unfinished, failure][-_MOST_KEPT:]

    def finish_run(self, source: str) -> None:
        self.unfinished = [event for event in self.unfinished if event.source != source]

    def ready_to_file(self, now: datetime) -> list[Event]:
        return [*self.ended, *(event for event in self.unfinished if now - event.start > _SURELY_ENDED)]

    def forget(self, filed: Collection[Event]) -> None:
        self.ended = [event for event in self.ended if event not in filed]
        self.unfinished = [event for event in self.unfinished if event not in filed]
