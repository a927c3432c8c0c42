import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.ovh.ips import BLOCK, GET, HOME, MOVE, PARK, THERE, sent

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


@pytest.mark.parametrize(("block", "family"), [(BLOCK, "ip"), ("2001:db8::/64", "ipv6")])
def test_a_block_joins_a_vrack_through_the_vracks_own_api(world, ovh, block, family):
    ovh.add_service(VRACK, "vrack")

    first, again = world.ok(MOVE, ip=block, to=VRACK.upper()), world.ok(MOVE, ip=block, to=VRACK)

    assert (first["output"]["routed_to"], again["changed"], ovh.routed_to(block)) == (VRACK, False, VRACK)
    writes = [call.request.url.path for call in ovh.calls if call.request.method != "GET"]
    assert writes == [f"/1.0/vrack/{VRACK}/{family}"]


def test_a_slow_join_whose_reply_was_lost_is_not_repeated(world, ovh):
    ovh.add_service(VRACK, "vrack")
    ovh.script_next(seconds=260)
    ovh.inject(Fault("lose_reply", "POST"))
    world.run(MOVE, to=VRACK, timeout=5)
    world.time.advance(240)

    assert (world.ok(MOVE, to=VRACK)["output"]["task"]["id"], sent(ovh)) == (41001, [VRACK])


def test_a_join_whose_task_vanishes_is_no_success_by_itself(world, ovh):
    ovh.add_service(VRACK, "vrack")
    ovh.script_next(seconds=1, outcome="cancelled")

    assert (world.run(MOVE, to=VRACK, timeout=200)["status"], sent(ovh)) == ("TIMED_OUT", [VRACK])


def test_a_newer_move_waits_for_a_join_and_then_undoes_it(world, ovh):
    ovh.add_service(VRACK, "vrack")
    older = world.start(MOVE, to=VRACK)
    world.time.advance(1)

    world.ok(MOVE, to=HOME)

    assert (world.wait(older)["error"]["code"], sent(ovh)) == ("Superseded", [VRACK, HOME])
    assert ovh.routed_to(BLOCK) == HOME


@pytest.mark.parametrize("spelled", ["2001:db8::/64", "2001:0DB8:0:0:0:0:0:0/64", "2001:DB8:0::"])
def test_somebody_elses_join_is_waited_for_however_its_task_spells_the_block(world, ovh, spelled):
    task = ovh.start_task("2001:db8::/64", VRACK)
    task.vrack, task.target_domain = VRACK, spelled

    assert (world.ok(MOVE, ip="2001:db8::/64", to=VRACK)["changed"], sent(ovh)) == (False, [])


def test_a_move_out_of_a_vrack_waits_for_its_tasks(world, ovh):
    ovh.add_ip(BLOCK, VRACK)
    task = ovh.start_task(BLOCK, None)
    task.vrack = VRACK

    world.ok(MOVE)

    assert (ovh.routed_to(BLOCK), ovh.effects[0].at >= task.ends_at) == (THERE, True)


def test_only_a_write_to_a_vrack_needs_permission_on_it(world, ovh):
    ovh.add_ip(BLOCK, VRACK)
    ovh.inject(Fault("answer", "/vrack/", times=99, status=403, body={"class": "Client::Forbidden"}))

    assert world.run(PARK)["error"]["code"] == "AccessDenied"
    assert world.ok(MOVE)["changed"]
    assert (world.run(MOVE, to=VRACK)["error"]["code"], sent(ovh)) == ("AccessDenied", [THERE])


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_vrack_that_does_not_exist_is_not_found(world, ovh, dry_run):
    assert (world.run(MOVE, to=VRACK, dry_run=dry_run)["error"]["code"], sent(ovh)) == ("NotFound", [])


def test_a_dry_run_says_that_it_cannot_tell_whether_a_vrack_takes_the_block(world, ovh):
    ovh.add_service(VRACK, "vrack")

    assert "list has no vRacks" in world.ok(MOVE, to=VRACK, dry_run=True)["warnings"][0]


def test_a_refused_join_advises_parking_first(world, ovh):
    ovh.add_ip(BLOCK, "pn-9")
    ovh.add_service(VRACK, "vrack")

    assert "`ovh.ip.park` first" in world.run(MOVE, to=VRACK)["error"]["hint"]
    world.ok(PARK)
    assert world.ok(MOVE, to=VRACK)["output"]["routed_to"] == VRACK


@pytest.mark.parametrize(("request_", "home"), [(PARK, VRACK), ({**MOVE, "to": VRACK}, HOME)])
def test_a_vracks_409_is_retried_as_a_moves_is(world, ovh, request_, home):
    ovh.add_service(VRACK, "vrack")
    ovh.add_ip(BLOCK, home)
    ovh.inject(Fault("answer", "(POST|DELETE) .*/vrack/", status=409, body={"message": "A task is pending"}))

    assert world.ok(request_)["changed"]
