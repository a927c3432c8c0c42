from datetime import timedelta

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.ovh.ips import BLOCK, ELSEWHERE, HOME, MOVE, THERE, sent, use_oauth2


@pytest.mark.parametrize("routing_lag", [0, 15])
@pytest.mark.parametrize(
    ("theirs", "ours", "writes"), [(THERE, THERE, []), (ELSEWHERE, THERE, [THERE]), (ELSEWHERE, HOME, [HOME])]
)
def test_somebody_elses_move_is_waited_for_until_it_shows(world, ovh, theirs, ours, writes, routing_lag):
    task = ovh.start_task(BLOCK, theirs, seconds=5, routing_lag=routing_lag)

    world.ok(MOVE, to=ours)
    world.time.advance(60)

    assert (sent(ovh), ovh.routed_to(BLOCK)) == (writes, ours)
    assert all(effect.at >= task.routes_at for effect in ovh.effects)


def test_tasks_of_other_kinds_and_old_failures_hold_nothing_up(world, ovh):
    ovh.start_task(BLOCK, ELSEWHERE, age=30, outcome="ovhError")
    task = ovh.start_task(BLOCK, None, seconds=None, function="changeRipeOrg")

    assert world.ok(MOVE)["warnings"] == []
    assert ovh.effects[0].at - task.created < timedelta(seconds=1)


def test_a_409_from_a_task_that_is_not_listed_yet_is_waited_out(world, ovh):
    ovh.start_task(BLOCK, THERE, unlisted_seconds=1)
    ovh.inject(
        Fault("answer", "POST", status=409, body={"class": "Client::Conflict", "message": "In progress"})
    )

    assert (world.ok(MOVE)["changed"], sent(ovh)) == (False, [])


@pytest.mark.parametrize("oauth2", [False, True])
@pytest.mark.parametrize("skew", [480, -480])
def test_a_task_stops_blocking_after_five_minutes_by_ovhs_clock(world, ovh, skew, oauth2):
    if oauth2:
        use_oauth2(world)
    ovh.state.clock_skew = skew
    task = ovh.start_task(BLOCK, ELSEWHERE, age=290, seconds=None)

    [warning] = world.ok(MOVE)["warnings"]

    assert f"task {task.id} has hung" in warning
    assert timedelta(seconds=300) < ovh.effects[0].at - task.created < timedelta(seconds=310)


@pytest.mark.parametrize("names_destination", [True, False])
def test_our_hung_task_blocks_no_other_move_and_is_never_repeated(world, ovh, names_destination):
    ovh.script_next(seconds=None, names_destination=names_destination)
    world.run(MOVE, timeout=5)
    world.time.advance(600)

    watched = world.run(MOVE, timeout=5)
    moved = world.ok(MOVE, to=ELSEWHERE)
    world.time.advance(600)
    watched_again = world.run(MOVE, timeout=5)

    assert "task 41001 has hung" in moved["warnings"][0]
    for result in watched, watched_again:
        assert (result["status"], "task 41001" in result["error"]["message"]) == ("TIMED_OUT", True)
    assert sent(ovh) == [THERE, ELSEWHERE]
