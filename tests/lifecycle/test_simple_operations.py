"""The short base for operations, and one action sent twice with different details."""

import pytest

from outwait import registry
from outwait.errors import OutcomeUnknown
from outwait.lifecycle.operation import Accepted, Act, Done, Landed, Operation, Request, Unseen
from outwait.lifecycle.simple import SimpleOperation


class Dial:
    """A provider with one resource."""

    def __init__(self):
        self.value, self.writes = 0, []
        self.loses_replies = self.ignores_writes = False

    def turn(self, value):
        self.writes.append(value)
        self.value = self.value if self.ignores_writes else value
        if self.loses_replies:
            raise OutcomeUnknown("no reply")


class SetRequest(Request):
    value: int


class OnTheDial:
    request_model = SetRequest
    dial = None

    def identify(self):
        return "test/dial"

    def target(self):
        return {"value": self.request.value}

    def describe(self, observation, situation):
        return {"value": observation}


class Set(OnTheDial, SimpleOperation):
    def read(self):
        return self.dial.value

    def matches(self, resource, target):
        return resource == target["value"]

    def write(self, target):
        self.dial.turn(target["value"])


class Climb(OnTheDial, Operation):
    visibility_seconds = 5

    def observe(self, situation):
        return self.dial.value

    def judge(self, attempt, observation, situation):
        return Landed() if observation == attempt.details["to"] else Unseen()

    def decide(self, observation, situation):
        step = Act("turn", "Turn it up.", {"to": observation + 1}, baseline={"at": str(situation.now)})
        return Done() if observation == self.request.value else step

    def act(self, step, observation):
        self.dial.turn(step.details["to"])
        return Accepted()


@pytest.fixture
def dial(monkeypatch):
    dial = Dial()
    monkeypatch.setattr(OnTheDial, "dial", dial)
    for kind in (Set, Climb):
        monkeypatch.setattr(registry, kind.__name__, kind, raising=False)
        monkeypatch.setitem(registry.OPERATIONS, f"dial.{kind.__name__.lower()}", f"registry.{kind.__name__}")
    return dial


@pytest.mark.parametrize("loses_replies", [False, True])
def test_a_simple_operation_writes_once_and_only_if_needed(world, dial, loses_replies):
    dial.loses_replies = loses_replies

    plan = world.ok(operation="dial.set", value=3, dry_run=True)["plan"]
    first, again = (world.ok(operation="dial.set", value=3) for _ in range(2))

    assert plan == ["On test/dial, set value to 3."]
    assert (first["changed"], again["changed"], again["output"], dial.writes) == (
        True,
        False,
        {"value": 3},
        [3],
    )


def test_one_action_may_be_sent_again_with_other_details(world, dial):
    world.ok(operation="dial.climb", value=3)

    assert dial.writes == [1, 2, 3]


@pytest.mark.parametrize("operation", ["dial.set", "dial.climb"])
def test_a_write_that_was_taken_and_never_shows_is_not_sent_again(world, dial, operation):
    dial.ignores_writes = True

    assert (world.run(operation=operation, value=1)["status"], dial.writes) == ("TIMED_OUT", [1])
