"""YAML without its guesses: `NO`, `20:00`, `010`, `1.10` and dates stay the text that was typed.

Each field of a model reads that text as its own type. Only values that turn back into the same text
(true, false and plain whole numbers) are typed here, and null, ~ and nothing at all mean no value.
"""

import re
from collections.abc import Iterator

import yaml

from outwait_cli.documents.tree import Budget, Node, Unreadable, mapping, sequence, too_deep

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_CORE = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_CORE + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))}
_SYNTAX_FIX = "Indent with spaces, close every quote and bracket, and put quotes around values with : or #."
# Text pasted from a web page has these. YAML would take them for part of a key, or blame a later line.
_PASTED = {
    r"^[ -]*+(?:[\w.-]++:)?\u00a0": ("there is a no-break space", "Type an ordinary space there."),
    r"^```": ("there is a Markdown fence", "Remove the ``` lines."),
}


def read_yaml(text: str) -> list[Node]:
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise Unreadable(line, "there is a control character", "Remove it, or check that the file is text.")
    for pattern, (cause, fix) in _PASTED.items():
        if pasted := re.search(pattern, text, re.MULTILINE):
            raise Unreadable(text.count("\n", 0, pasted.start()) + 1, cause, fix)
    try:
        return _Reader(yaml.parse(text, yaml.CSafeLoader)).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = min(mark.line + 1, len(text.splitlines())) if mark else 1
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may meet its own limit first
            raise too_deep(line) from None
        if re.match(" *\t", "".join(text.splitlines()[line - 1 : line])):
            raise Unreadable(line, "a tab indents this line", "Indent with spaces.") from None
        began = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        detail = f"{error.problem} {error.context or ''}".strip() + began
        raise Unreadable(line, "this is not valid JSON or YAML", _SYNTAX_FIX, excerpt=detail) from None


class _Reader:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._budget = Budget()
        self._anchors: dict[str | None, Node] = {}

    def documents(self) -> list[Node]:
        return [self._node(event, depth=0) for event in self._events if isinstance(event, yaml.NodeEvent)]

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        line = _line(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if (tag := getattr(event, "tag", None)) not in _TAGS:
            raise Unreadable(line, "a value starts with a YAML tag", "Put it in quotes.", repr(tag)[:80])
        if isinstance(event, yaml.ScalarEvent):
            self._budget.spend(line, depth, event.value)
            node = Node(_scalar(event), line)
        else:
            self._budget.spend(line, depth + 1)
            if isinstance(event, yaml.SequenceStartEvent):
                node = sequence([self._node(item, depth + 1) for item in self._members()], line)
            else:
                node = self._mapping(line, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _members(self) -> Iterator[yaml.NodeEvent]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield event

    def _mapping(self, line: int, depth: int) -> Node:
        pairs: list[tuple[Node, Node]] = []
        defaults: list[Node] = []
        members = self._members()
        for key in members:
            if not isinstance(key, yaml.ScalarEvent):
                raise Unreadable(_line(key), "a key is not text", "Fill in any {{ placeholder }} left there.")
            value = self._node(next(members), depth)
            if key.value == "<<" and not key.style:
                defaults += _merged(value, _line(key), already=bool(defaults))
            else:
                pairs.append((Node(key.value, _line(key)), value))
        return mapping(pairs, line, defaults)

    def _alias(self, event: yaml.AliasEvent, depth: int) -> Node:
        if event.anchor not in self._anchors:
            cause = "an alias has no complete anchor before it"
            raise Unreadable(_line(event), cause, "Put quotes around a value that starts with *.")
        node = self._anchors[event.anchor]
        self._budget.spend_again(node, _line(event), depth)
        return node


def _scalar(event: yaml.ScalarEvent) -> object:
    if event.style or event.tag in ("!", _CORE + "str"):
        return event.value
    return int(event.value) if _INTEGER.fullmatch(event.value) else _WORDS.get(event.value, event.value)


def _merged(value: Node, line: int, *, already: bool) -> list[Node]:
    sources = list((value.children or {}).values()) if isinstance(value.value, list) else [value]
    if already or not all(isinstance(source.value, dict) for source in sources):
        cause = "<< is repeated, or merges something other than mappings"
        raise Unreadable(line, cause, "Write it once, as <<: *anchor or <<: [*first, *second].")
    return sources


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
