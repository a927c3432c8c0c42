"""An apply warns of a provider's window that the schedule always sleeps through."""

from dataclasses import replace
from datetime import timedelta

import pytest

from outwait.members import Upkeep
from tests.kinds.toys import Pools
from tests.support.clusters import apply, at

DAILY, WEEKLY = timedelta(days=1), timedelta(weeks=1)
WARNING = "The repair window of pool (some hour) never begins in awake hours, so it rusts. Move it into them."


@pytest.mark.parametrize(
    ("begins", "every", "definition", "is_missed"),
    [
        (at(6, "03:00"), DAILY, {}, True),
        (at(6, "10:00"), DAILY, {}, False),
        (at(6, "10:00"), WEEKLY, {}, True),
        (at(1, "10:00", month=2), WEEKLY, {}, False),
        (at(6, "03:00"), DAILY, {"timezone": "Asia/Tokyo"}, False),
        (at(6, "10:00"), DAILY, {"holidays": ["2027-03-01..2027-03-31"]}, False),
        (at(6, "03:00"), DAILY, {"schedule": False}, False),
    ],
)
def test_only_a_window_that_is_always_missed_is_named(
    world, toys, monkeypatch, begins, every, definition, is_missed
):
    upkeep, member = [Upkeep("repair window", "some hour", "it rusts", begins, every)], Pools._member
    monkeypatch.setattr(Pools, "_member", lambda *given: replace(member(*given), upkeep=upkeep))

    result = apply(world, toys.add("pool"), awake=["Mon-Fri 08:00-20:00"], **definition)

    assert (WARNING in result["warnings"]) is is_missed
