import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from outwait.errors import InvalidRequest
from outwait_cli.documents import read_documents

MOVE = {"operation": "ovh.ip.move", "ip": "192.0.2.7"}
MOVE_YAML = "operation: ovh.ip.move\nip: 192.0.2.7\n"
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 60))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("documents") / "file"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_documents(path, **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [f"# a move\n{MOVE_YAML}", json.dumps(MOVE, indent="\t")])
def test_encodings_and_line_ends_keep_values_and_lines(read, text, line_end, encoding):
    (document,) = read(text.replace("\n", line_end).encode(encoding))
    assert document.value == MOVE
    assert document.at("ip").place.endswith("file, line 3")


@pytest.mark.parametrize(
    "text", ["NO", "on", "True", "20:00", "010", "0x1F", "1.10", "1e3", "1_000", "-0", "2027-05-07", ".inf"]
)
def test_yaml_traps_stay_the_text_that_was_typed(read, text):
    assert read(f"{text}: {text}")[0].value == {text: text}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a:\nb: ~\nc: null\nd: 'null'", [{"a": None, "b": None, "c": None, "d": "null"}]),
        ("a: 443\nb: '443'\nc: false\nd: !!str 1", [{"a": 443, "b": "443", "c": False, "d": "1"}]),
        ("---\na: 1\n---\n# nothing\n---\na: 2\n...\n", [{"a": 1}, {"a": 2}]),
        ('{"a": 1}\n{"a": 2}\n', [{"a": 1}, {"a": 2}]),
        ('{"a": 1}\n---\n{"a": 2}\n', [{"a": 1}, {"a": 2}]),
        ('// one\n{"a": "http://x#y", /* two */ "b": [1,], # three\n}', [{"a": "http://x#y", "b": [1]}]),
        ('{"a": 20:00, b: http://x}', [{"a": "20:00", "b": "http://x"}]),
        ('{" a ": "\\ud83d\\ude00"}', [{"a": "\U0001f600"}]),
        ("- &x {a: 1, b: 2}\n- {b: 3, <<: *x}", [[{"a": 1, "b": 2}, {"a": 1, "b": 3}]]),
        ("# only a comment\n", []),
    ],
)
def test_forms_that_people_write(read, text, values):
    assert [document.value for document in read(text)] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: a key from line 1 is repeated: 'a'"),
        ('{"a": 1,\n"a ": 1}', "line 2: a key from line 1 is repeated"),
        ('{"a": 1,\n"b": }', "line 2: JSON needs a value here"),
        ('{"a": 1\n"b": 2}', "line 2: JSON needs ',' or '}' here"),
        ('{"a": 1\n\n', "line 1: JSON needs ',' or '}' at the end"),
        ('{"a": "C:\\Users"}', "line 1: a string has a bad escape"),
        ('{"a": "\\ud83d"}', "line 1: a string has a bad escape"),
        ("a:\n\tb: 1", "line 2: a tab indents this line"),
        ("a: 1\nb: c: d", "line 2: this is not valid JSON or YAML"),
        ("a:\u00a01\nb: 2", "line 1: there is a no-break space"),
        ("a:\n\u00a0\u00a0b: 2", "line 2: there is a no-break space"),
        ("```yaml\na: 1\n```", "line 1: there is a Markdown fence"),
        ("a: !Ref b", "line 1: a value starts with a YAML tag"),
        ("a: {{ b }}", "line 1: a key is not text"),
        ("a: &x [*x]", "line 1: an alias has no complete anchor"),
        ("a: 1\n<<: 2", "line 2: << is repeated, or merges"),
        ("a: 1\nb: \x1b[31m", "line 2: there is a control character"),
        (b"a: 1\nb: caf\xe9", "line 2: the text is not UTF-8"),
        pytest.param("[" * 100_000, "nested over 50 deep", id="deep JSON"),
        pytest.param("a: " + "[" * 100_000, "nested over 50 deep", id="deep YAML"),
        pytest.param(DEEP_ALIASES, "nested over 50 deep", id="deep aliases"),
        pytest.param(ALIAS_BOMB, "counting each use of an alias", id="many aliases"),
        pytest.param(f"- &a {'x' * 100_000}\n" + "- *a\n" * 60, "5 MB of text", id="long aliases"),
        pytest.param("#" * (5 * 1024 * 1024 + 1), "over 5 MB", id="large"),
    ],
)
def test_refusals_name_the_line_and_the_cause(read, content, message):
    with pytest.raises(InvalidRequest) as refusal:
        read(content)
    assert message in refusal.value.message


@pytest.mark.parametrize("prefix", ["", "--- "])
def test_fifty_levels_are_allowed_and_no_more(read, prefix):
    assert read(prefix + "[" * 50 + "1" + "]" * 50)
    with pytest.raises(InvalidRequest, match="nested"):
        read(prefix + "[" * 51 + "]" * 51)


@pytest.mark.parametrize(
    "text", ["hunter2: 1\nhunter2: 2", "a: !hunter2", "a: *hunter2", 'a: "hunter2', '{"a": "hunter2" "b"}']
)
def test_errors_never_quote_a_file_of_secrets(read, text):
    with pytest.raises(InvalidRequest, match=r"line \d") as refusal:
        read(text, secret=True)
    assert "hunter2" not in refusal.value.message + refusal.value.hint


def test_validation_errors_gain_the_line_of_their_field(read):
    (document,) = read("name: dev\ntiers:\n  - provider: aws\n  - provider: gcp\n    project: ''\n")
    with pytest.raises(InvalidRequest, match="line 5: is empty"), document.locating_errors():
        raise InvalidRequest("is empty", path=("tiers", 1, "gcp", "project"))


KEYS = st.text("abc_-. é", min_size=1).filter(lambda key: key == key.strip())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**15), 10**15) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.large
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(VALUES, max_size=3))
def test_what_libraries_write_reads_back_the_same(read, value):
    for text in (json.dumps(value), json.dumps(value, ensure_ascii=False, indent=2), yaml.safe_dump(value)):
        assert read(text)[0].value == value
