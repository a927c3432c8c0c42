"""The `fields` parameter, such as "nextPageToken,items/*/instances(name,status)"."""

import re
from functools import lru_cache
from typing import Any

from outwait_sandbox.clouds.gcp.errors import invalid

# An empty mask keeps everything below it.
Mask = dict[str, "Mask"]


def masked(document: Any, fields: str | None) -> Any:
    return _apply(parse(fields), document) if fields else document


@lru_cache(maxsize=64)
def parse(fields: str) -> Mask:
    root: Mask = {}
    bases, node = [root], root
    for token in re.findall(r"[,()]|[^,()/\s]+", fields):
        if token == "(":
            bases.append(node)
        elif token == ",":
            node = bases[-1]
        elif token != ")":
            node = node.setdefault(token, {})
        elif len(bases) > 1:
            bases.pop()
        else:
            raise invalid("fields", fields)
    if len(bases) > 1:
        raise invalid("fields", fields)
    return root


def _apply(mask: Mask, value: Any) -> Any:
    if not mask:
        return value
    if isinstance(value, list):
        return [_apply(mask, item) for item in value]
    if not isinstance(value, dict):
        return value
    every = mask.get("*")
    kept = {
        key: _apply(below, item) for key, item in value.items() if (below := mask.get(key, every)) is not None
    }
    return {key: item for key, item in kept.items() if item != {}}
