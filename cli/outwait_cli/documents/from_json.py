"""JSON with its line numbers. Comments, trailing commas and several values in a row are allowed.

lark parses it, because JSON libraries don't say on which line a value stood. A YAML parser does, but it
misreads some JSON: `{"a": }` would pass for null.
"""

import json
import math
from itertools import pairwise
from pathlib import Path

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from outwait_cli.documents.tree import Budget, Node, Unreadable, mapping, sequence

# A bare value must be followed by a separator. Otherwise it is the start of YAML text, such as 20:00.
_GRAMMAR = r"""
    start: (object | array) _value*
    _value: object | array | STRING | BARE
    array: LSQB (_value ("," _value)* ","?)? "]"
    object: LBRACE (_pair ("," _pair)* ","?)? "}"
    _pair: STRING ":" _value
    LSQB: "["
    LBRACE: "{"
    STRING: /"([^"\\\n]|\\.)*+"/
    BARE: /(true|false|null|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][+-]?[0-9]+)?)(?=[]\s},]|\/[\/*]|\Z)/
    %ignore /\s+|(\/\/|#)[^\n]*|\/\*[\s\S]*?\*\//
"""
# What a syntax error asks for, by the first of these tokens that could have come next.
_EXPECTED = {"BARE": "a value", "STRING": "a key in quotes", "COLON": "':'", "RBRACE": "',' or '}'"}


class NotJson(Exception):
    """The text has words that JSON lacks, so it may be YAML."""


@v_args(inline=True)
class _ToNodes(Transformer[Token, list[Node]]):
    def start(self, *values: Node | Token) -> list[Node]:
        return [_node(value) for value in values]

    def array(self, bracket: Token, *items: Node | Token) -> Node:
        return sequence([_node(item) for item in items], bracket.line or 1)

    def object(self, brace: Token, *keys_and_values: Node | Token) -> Node:
        nodes = map(_node, keys_and_values)
        return mapping(list(zip(nodes, nodes, strict=True)), brace.line or 1)


# Compiling the grammar takes far longer than reading a usual file, so lark keeps the result. It is a pickle,
# and therefore goes beside the bytecode and not into lark's default, the shared temporary folder.
_COMPILED = Path(__file__).with_name("__pycache__") / "json.lark"
_PARSER = Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_ToNodes(), cache=str(_COMPILED))


def read_json(text: str) -> list[Node]:
    parser, budget, depth, line = _PARSER.parse_interactive(text), Budget(), 0, 0
    try:
        # The limits are applied during the parse, so that a huge file is refused before it fills memory.
        for token, following in pairwise(parser.iter_parse()):
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            line = following.line or 1
            if token not in ("]", "}", ",", ":") and following != ":":
                budget.spend(token.line or 1, depth)
        nodes: list[Node] = parser.feed_eof()
    except UnexpectedCharacters:
        raise NotJson from None
    except UnexpectedToken as error:
        if not parser.parser_state.value_stack:
            raise NotJson from None
        accepted = parser.accepts()
        what = next((words for kind, words in _EXPECTED.items() if kind in accepted), "',' or ']'")
        where = "at the end of the file" if error.token.type == "$END" else "here"
        fix = "Check the commas and brackets up to that line."
        raise Unreadable(line or 1, f"JSON needs {what} {where}", fix) from None
    return nodes


def _node(item: Node | Token) -> Node:
    if isinstance(item, Node):
        return item
    try:
        value = json.loads(item, strict=False)
        # Half of a surrogate pair is valid JSON, but it cannot be encoded.
        str(value).encode()
    except ValueError:
        raise Unreadable(item.line or 1, "a string has a bad escape", r"Write a backslash as \\.") from None
    return Node(str(item) if value in (math.inf, -math.inf) else value, item.line or 1)
