from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from outwait.errors import InvalidRequest
from outwait.fields import parse_duration
from outwait.registry import OPERATIONS, operation_class, parse_request
from tests.support.tampering import event

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=5,
)


@given(
    st.integers(0, 99), st.integers(0, 999), st.integers(0, 999), st.sampled_from(["", " "]), st.booleans()
)
def test_a_duration_is_the_sum_of_its_parts(hours, minutes, seconds, gap, upper):
    text = f"{gap}{hours}h{gap}{minutes}{gap}m{seconds}s"

    assert parse_duration(text.upper() if upper else text) == hours * 3600 + minutes * 60 + seconds


@pytest.mark.large
@given(st.text("0123456789dhms .-+eé٣\n", max_size=12) | JSON)
def test_anything_else_is_seconds_or_refused_with_the_fix(value):
    try:
        outcome = parse_duration(value) >= 0
    except ValueError as error:
        outcome = "90s, 10m, 2h" in str(error)

    assert outcome


@given(st.data())
def test_any_json_in_any_field_parses_or_is_an_invalid_request(data):
    operation = data.draw(st.sampled_from(sorted(OPERATIONS)))
    kind = operation_class(operation)
    fields = st.sampled_from(sorted(kind.request_model.model_fields.keys() - {"operation"}))

    with suppress(InvalidRequest):
        assert (
            parse_request({**event(operation), **data.draw(st.dictionaries(fields, JSON, max_size=3))})[0]
            is kind
        )
