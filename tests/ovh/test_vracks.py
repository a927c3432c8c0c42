import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.ovh.ips import BLOCK, GET, MOVE, PARK, THERE, sent

VRACK = "pn-1234"


@pytest.mark.parametrize(("seconds", "code"), [(200, None), (3600, "InvalidRequest")])
def test_the_400_of_a_vrack_change_is_retried_for_five_minutes(world, ovh, seconds, code):
    ovh.change_vrack(BLOCK, seconds)

    result = world.run(GET)

    assert (result["error"] or {}).get("code") == code
    assert min(seconds, 300) <= result["elapsed_seconds"] < 370


def test_a_move_into_a_vrack_outlasts_the_400s_that_it_causes(world, ovh):
    ovh.add_service(VRACK, "vrack")
    execution = world.start(MOVE, to=VRACK)
    world.time.advance(1)
    ovh.change_vrack(BLOCK, 100)

    assert (world.wait(execution)["status"], sent(ovh)) == ("SUCCEEDED", [VRACK])


@pytest.mark.parametrize("block", [BLOCK, "2001:db8::/64"])
def test_a_park_takes_the_block_out_of_its_vrack(world, ovh, block):
    ovh.add_ip(block, VRACK)

    assert world.ok(PARK, ip=block, dry_run=True)["plan"] == [
        f"Park {block}, taking it out of the vRack {VRACK}."
    ]
    assert world.ok(PARK, ip=block)["changed"]
    assert (ovh.routed_to(block), sent(ovh)) == (None, [None])


def test_a_vrack_task_that_vanishes_is_no_success_by_itself(world, ovh):
    ovh.add_ip(BLOCK, VRACK)
    ovh.script_next(seconds=1, routing_lag=None)

    assert (world.run(PARK, timeout=10)["status"], sent(ovh)) == ("TIMED_OUT", [None])


def test_a_slow_release_whose_reply_was_lost_is_not_repeated(world, ovh):
    ovh.add_ip(BLOCK, VRACK)
    ovh.script_next(seconds=260)
    ovh.inject(Fault("lose_reply", "DELETE"))
    world.run(PARK, timeout=5)
    world.time.advance(240)

    world.ok(PARK)

    assert sent(ovh) == [None]


def test_somebody_elses_release_is_waited_for_but_not_that_of_another_block(world, ovh):
    ovh.add_ip(BLOCK, VRACK)
    ovh.start_task("198.51.100.7", None, seconds=None).vrack = VRACK
    ovh.start_task(BLOCK, None).vrack = VRACK

    assert (world.ok(PARK, timeout=40)["changed"], sent(ovh)) == (False, [])


def test_a_move_settles_a_release_in_flight_first(world, ovh):
    ovh.add_ip(BLOCK, VRACK)
    world.run(PARK, timeout=5)

    world.ok(MOVE)

    assert (sent(ovh), ovh.effects[1].at >= ovh.state.tasks[0].ends_at) == ([None, THERE], True)
