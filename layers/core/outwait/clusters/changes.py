"""What an apply changes in a stored definition, as sentences."""

import json
from collections.abc import Iterator

from pydantic import ValidationError

from outwait.clusters.definition import Definition
from outwait.lifecycle.operation import Json


def describe_changes(old: Json | None, new: Definition) -> list[str]:
    if old is None:
        return [f"Add the cluster {new.name}."]
    fields = new.serialise()
    try:
        tiers = list(_tier_changes(Definition.model_validate(old), new))
    except ValidationError:
        tiers = []
    # Where no single selector explains a difference, the tiers are shown whole.
    shown = {**fields, "tiers": old["tiers"]} if tiers else fields
    return [*_field_changes(old, shown), *tiers]


def _tier_changes(old: Definition, new: Definition) -> Iterator[str]:
    before, after = _selectors(old), _selectors(new)
    for name, (number, _) in before.items():
        if name not in after:
            yield f"Remove from tier {number}: {name}."
    for name, (number, fields) in after.items():
        if name not in before:
            yield f"Add to tier {number}: {name}."
            continue
        if before[name][0] != number:
            yield f"Move from tier {before[name][0]} to tier {number}: {name}."
        yield from _field_changes(before[name][1], fields, f" of tier {number} ({name})")


def _selectors(definition: Definition) -> dict[str, tuple[int, Json]]:
    return {
        selector.describe(): (number, selector.model_dump(mode="json", exclude_none=True))
        for number, selector in definition.selectors()
    }


def _field_changes(old: Json, new: Json, of: str = "") -> list[str]:
    def shown(value: object) -> str:
        return "the default" if value is None else json.dumps(value)[:1000]

    return [
        f"Change {field}{of} from {shown(old.get(field))} to {shown(new.get(field))}."
        for field in {**new, **old}
        if old.get(field) != new.get(field)
    ]
