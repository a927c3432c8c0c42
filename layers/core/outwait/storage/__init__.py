"""Versioned JSON documents: get, compare-and-swap and list by prefix, one at a time or in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

LONGEST_CHANGE = 8_000


@dataclass(frozen=True)
class Stored:
    key: str
    version: int
    # Empty if the store holds something under the key that is no document.
    body: str


class Change(NamedTuple):
    """Replaces one small document, of LONGEST_CHANGE characters at most, if it is still `old`.

    None means absent. The condition is on the body, because versions start again when a document is deleted
    and made anew.
    """

    key: str
    old: str | None
    new: str | None
    # After this the store may delete it, but need not do so promptly, so readers must check its age.
    expires_at: datetime | None = None


class Store(Protocol):
    """Reads are consistent. A store that cannot answer raises Transient, and a write may then have landed."""

    def get(self, key: str) -> Stored | None: ...

    def swap(self, key: str, version: int, body: str) -> bool:
        """Write `version + 1` if the key is still at `version`, where 0 means absent."""

    def scan(self, prefix: str, after: str = "") -> Iterator[Stored]:
        """Documents in key order, fetched as they are used. `prefix` holds at least one slash."""

    def get_many(self, keys: Sequence[str]) -> dict[str, Stored]:
        """By key, the documents that exist."""

    def change_many(self, changes: Sequence[Change], now: datetime) -> bool:
        """True if every change was made. Otherwise any of them may have been, so read again.

        No key may appear twice. `now` lets a store without a clock of its own delete what has expired.
        """
