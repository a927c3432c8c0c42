"""The two dialects of a list's `filter`: comparisons, and regular expressions."""

import operator
import re
from collections.abc import Callable

from outwait_sandbox.clouds.fleet import Column
from outwait_sandbox.clouds.gcp.errors import invalid

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_FIELD_AND_SIGN = r"\s*([\w.-]+)(\s+(?:eq|ne)\s+|\s*(?:!=|<=|>=|[=<>:])\s*)"
_ALONE = re.compile(rf"""{_FIELD_AND_SIGN}({_QUOTED}|[^"']+?)\s*""")
_IN_BRACKETS = re.compile(rf"""\s*(AND|OR)?\s*\({_FIELD_AND_SIGN}({_QUOTED}|[^"'()]+?)\s*\)\s*""")
_ORDERINGS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


def select(text: str, column: Callable[[str], Column]) -> set[str]:
    """The names of the machines that match."""
    try:
        terms = _parse(text)
        matches: list[set[str]] = []
        for joint, field, sign, value in terms:
            names = _matching(column(field), sign, value)
            if sign in ("!=", "ne"):
                names = set(column("name")) - names
            # OR binds tighter than AND.
            matches.append(matches.pop() | names if joint == "OR" and matches else names)
    except (ValueError, re.error):
        raise invalid("filter", text, "Invalid list filter expression.") from None
    return set.intersection(*matches)


def _parse(text: str) -> list[tuple[str | None, str, str, str]]:
    if alone := _ALONE.fullmatch(text):
        return [(None, alone[1], alone[2].strip(), alone[3])]
    found = list(_IN_BRACKETS.finditer(text))
    terms = [(term[1], term[2], term[3].strip(), term[4]) for term in found]
    if "".join(term[0] for term in found) != text:
        raise ValueError("not a list of terms")
    by_regex = [sign in ("eq", "ne") for _, _, sign, _ in terms]
    if any(by_regex) and (not all(by_regex) or len({field for _, field, _, _ in terms}) > 1):
        raise ValueError("a regular expression beside the other dialect, or another field")
    return terms


def _matching(column: Column, sign: str, literal: str) -> set[str]:
    value = literal[1:-1] if literal[0] in "\"'" else literal
    if sign in ("eq", "ne"):
        values = list(filter(re.compile(value).fullmatch, column))
    elif sign in _ORDERINGS:
        values = [other for other in column if _ORDERINGS[sign](other, value)]
    elif (sign, literal) == (":", "*"):
        values = list(column)
    else:
        values = [re.sub(r"\\(.)", r"\1", value)]
    return {name for each in values for name in column.get(each, ())}
