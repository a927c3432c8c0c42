"""What holds for every kind of member when its provider refuses, lags or loses a reply."""

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.kinds.adapter import quick_for_every_kind
from tests.kinds.shop import debt_keys, owed, warned
from tests.support.one_tier import code, stragglers

ALWAYS = 1_000_000


def assert_nothing_written_twice(shop):
    for name, writes in shop.written().items():
        assert len(set(writes)) == len(writes), name


def until_first_write(shop, verb):
    """Start the action, and give its execution as soon as the cloud has accepted a write from it."""
    before, execution = shop.written(), shop.start(verb)
    while shop.written() == before:
        assert shop.world.is_running(execution), shop.world.wait(execution)
        shop.world.time.pause()
    return execution


def lag(shop):
    shop.kind.cloud.inject(Fault("stale", shop.kind.reads, times=ALWAYS, seconds=shop.kind.lag_seconds))


def test_a_refused_member_holds_up_no_other_and_is_owed_nothing(shop):
    shop.kind.refuse_writes("cart")
    result = shop.run("hibernate")
    assert (code(result), list(stragglers(result))) == (shop.kind.refusal, ["cart"])
    assert (shop.asleep(), owed(result)) == ({"till"}, 1)

    # Its owner then turns it off on purpose.
    shop.kind.refuse_writes("cart", False)
    shop.kind.put_to_sleep("cart")
    shop.settle()
    shop.ok("wake")
    assert shop.asleep() == {"cart"}


def test_a_member_that_refuses_to_wake_holds_up_no_other_and_stays_owed(shop):
    shop.ok("hibernate")
    shop.kind.refuse_writes("cart")
    result = shop.run("wake")
    assert (code(result), list(stragglers(result))) == (shop.kind.refusal, ["cart"])
    assert (shop.asleep(), owed(result)) == ({"cart"}, 1)
    shop.kind.refuse_writes("cart", False)
    shop.ok("wake")
    shop.assert_as_at_first()


@pytest.mark.parametrize("trouble", [{"kind": "lose_reply"}, {"kind": "delay", "seconds": 15}], ids=str)
def test_a_write_without_a_reply_happens_once_and_loses_no_settings(shop, trouble):
    for verb, asleep in ("hibernate", {"cart", "till"}), ("wake", set()):
        fault = Fault(on=shop.kind.writes, **trouble)
        shop.kind.cloud.inject(fault)
        shop.ok(verb)
        assert (fault.times, shop.asleep()) == (0, asleep)
    shop.assert_as_at_first()
    assert_nothing_written_twice(shop)


def test_reads_that_lag_behind_writes_repeat_none(shop):
    shop.kind.cloud.keep_history()
    lag(shop)
    shop.ok("hibernate")
    assert shop.asleep() == {"cart", "till"}
    shop.ok("wake")
    shop.assert_as_at_first()
    assert_nothing_written_twice(shop)
    assert shop.kind.cloud.faults[0].times < ALWAYS


@pytest.mark.parametrize("reads_lag", [False, True], ids=["fresh reads", "stale reads"])
def test_a_wake_supersedes_a_hibernate_whose_writes_are_in_flight(shop, reads_lag):
    if reads_lag:
        shop.kind.cloud.keep_history()
        lag(shop)
    hibernating = until_first_write(shop, "hibernate")
    result = shop.ok("wake")
    assert code(shop.world.wait(hibernating)) == "Superseded"
    shop.assert_as_at_first()
    shop.settle()
    shop.assert_as_at_first()
    assert (owed(result), debt_keys(shop.world)) == (0, [])


def test_a_hibernate_whose_reads_do_not_show_a_wake_yet_still_ends_asleep_and_owed(shop):
    shop.kind.cloud.keep_history()
    shop.ok("hibernate")
    shop.settle()
    lag(shop)
    until_first_write(shop, "wake")
    shop.ok("hibernate")
    shop.settle()
    assert shop.asleep() == {"cart", "till"}
    shop.ok("wake")
    shop.assert_as_at_first()


@quick_for_every_kind
def test_a_list_that_cannot_be_read_is_never_an_empty_one(shop):
    shop.ok("hibernate")
    for status, body in (503, ""), (200, "<html><p>Log in</p></html>"), (200, {}):
        shop.kind.cloud.inject(Fault("answer", shop.kind.reads, times=ALWAYS, status=status, body=body))
        result = shop.run("wake", timeout="3s")
        assert (result["status"], warned(result, "cart")) == ("TIMED_OUT", False)
        assert len(debt_keys(shop.world)) == 2
        shop.kind.cloud.faults.clear()
    shop.ok("wake")
    shop.assert_as_at_first()
