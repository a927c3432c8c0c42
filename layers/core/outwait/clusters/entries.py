"""A definition's selectors, each with an id under which what is known of it can be stored."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from outwait.clusters.definition import Definition
from outwait.gates import GateSelector
from outwait.members import Selector


class Entry(NamedTuple):
    # The number of its tier, from 1.
    number: int
    selector: Selector
    # The connection that the definition names for it, if any.
    connection: str | None
    # The same for as long as it selects the same things, wherever edits move it among the tiers.
    id: str

    def __str__(self) -> str:
        return f"tier {self.number} ({self.selector.describe()})"

    @property
    def kind(self) -> tuple[str, str]:
        """Only selectors of one kind can select the same member."""
        return self.selector.provider, self.selector.kind


def entries_of(definition: Definition) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for number, selector in definition.selectors():
        connection = selector.connection or definition.connection
        fields = selector.model_dump(mode="json", exclude_none=True, exclude={"hourly_cost", "connection"})
        entry_id = digest([fields, connection])
        # A selector may be written twice.
        while entry_id in entries:
            entry_id = digest(entry_id)
        entries[entry_id] = Entry(number, selector, connection, entry_id)
    return list(entries.values())


def gates_of(entries: Sequence[Entry], number: int) -> list[tuple[Entry, GateSelector]]:
    in_tier = (entry for entry in entries if entry.number == number)
    return [(entry, entry.selector) for entry in in_tier if isinstance(entry.selector, GateSelector)]


def tiers_digest(entries: Sequence[Entry]) -> str:
    """It changes with any edit of what the tiers select, or of their order."""
    return digest([(entry.number, entry.id) for entry in entries])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
