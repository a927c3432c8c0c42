"""The order of tiers, the look before a hibernate, and tiers that are empty or cannot be read."""

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.support.clusters import (
    APP,
    DB,
    HIBERNATE,
    WAKE,
    add_tier,
    apply,
    asleep_since_monday,
    gcp_tier,
    group_tier,
    relabel,
    running,
    warned,
)
from tests.support.one_tier import code

NOTHING = {"provider": "gcp", "project": "acme-dev", "labels": {"group": "typo"}}
FAR_ZONE = "europe-west1-d"


def ec2_tier(world, label="web", **fields):
    return add_tier(world.clouds.aws, label, [f"{label}-1"], **fields)


@pytest.mark.parametrize("trouble", ["denied", "a broken connection", "an outage"])
def test_trouble_in_a_later_tier_does_not_keep_an_earlier_one_off(world, trouble):
    asleep_since_monday(world, gcp_tier(world, "db"), ec2_tier(world))
    if trouble == "denied":
        world.clouds.aws.state.denied.add("DescribeInstances")
    elif trouble == "a broken connection":
        world.connections["aws"]["default"] = {"role_arn": "not an ARN"}
    else:
        world.clouds.aws.inject(Fault("refuse", times=1000))

    result = world.run(WAKE, timeout="3m")

    assert (result["status"] == "SUCCEEDED", running(world)) == (False, DB)
    assert world.clouds.aws.running() == set()


def test_a_member_that_cannot_start_holds_up_the_next_tier_but_not_its_own(world):
    asleep_since_monday(world, gcp_tier(world, "db"), gcp_tier(world, "app"))
    world.clouds.gcp.machine("db-1").forbidden = True

    assert (code(world.run(WAKE)), running(world)) == ("AccessDenied", {"db-2"})


def test_a_tier_waits_until_a_group_is_in_service_and_the_group_until_the_tier_is_off(world):
    aws = world.clouds.aws
    apply(world, group_tier(world), gcp_tier(world, "app"))

    for request in (HIBERNATE, WAKE):
        execution = world.start(request)
        while world.is_running(execution):
            world.time.advance(2)
            app = set(world.clouds.gcp.statuses().values())
            assert app == {"TERMINATED"} or aws.group("workers").in_service == 3
        assert code(world.wait(execution)) is None
    assert running(world) == APP


def test_a_wake_reads_a_tier_only_in_its_turn(world):
    gcp, aws = world.clouds.gcp, world.clouds.aws
    asleep_since_monday(world, gcp_tier(world, "db"), ec2_tier(world))
    aws.calls.clear()

    world.ok(WAKE)

    assert (aws.calls[0].at - gcp.effects[-1].at).total_seconds() >= gcp.state.start_seconds
    assert gcp.calls[-1].at <= aws.calls[0].at


def test_a_hibernate_does_not_read_a_finished_tier_again(world):
    gcp, aws = world.clouds.gcp, world.clouds.aws
    apply(world, gcp_tier(world, "db"), ec2_tier(world))

    world.ok(HIBERNATE)

    assert aws.calls[-1].at <= gcp.effects[0].at


@pytest.mark.parametrize("place", [0, 1], ids=["first tier", "last tier"])
def test_a_member_that_would_lose_data_stops_the_hibernate_before_it_begins(world, place):
    tiers = [gcp_tier(world, "app")]
    tiers.insert(place, gcp_tier(world, "cache", 1, local_ssd=True))
    apply(world, *tiers)

    result = world.run(HIBERNATE)

    assert (code(result), world.clouds.gcp.effects) == ("Conflict", [])
    assert "cache-1" in result["error"]["message"]


@pytest.mark.parametrize("way", ["exclude", "outwait-skip"])
def test_a_member_that_is_left_out_blocks_nothing_and_still_counts_as_a_match(world, way):
    cache = gcp_tier(world, "cache", 1, local_ssd=True)
    if way == "exclude":
        cache["exclude"] = ["cache-1"]
    else:
        relabel(world, "cache-1", {"group": "cache", "outwait-skip": ""})
    apply(world, cache, gcp_tier(world, "app"))

    world.ok(HIBERNATE)
    assert running(world) == {"cache-1"}
    world.ok(WAKE)
    assert running(world) == {"cache-1", *APP}


def overlapping_tiers(world, partial_lists, **database):
    """The second tier also selects the database, whose zone some lists of the first tier then miss."""
    gcp = world.clouds.gcp
    gcp.add_machine("db-1", labels={"app": "shop", "tier": "db"})
    gcp.add_machine("db-2", labels={"app": "shop", "tier": "db"}, zone=FAR_ZONE, **database)
    gcp.add_machine("app-1", labels={"app": "shop"})
    shop = {"provider": "gcp", "project": "acme-dev"}
    apply(
        world,
        {**shop, "labels": {"app": "shop", "tier": "db"}},
        {**shop, "labels": {"app": "shop"}, "discard_local_ssd": True},
    )
    route, lists = gcp.route, []

    def missing_a_zone(request):
        is_first_tier = "labels.tier" in request.url.params.get("filter", "")
        lists.extend([request] * is_first_tier)
        gcp.state.unreachable_zones = [FAR_ZONE] if is_first_tier and len(lists) in partial_lists else []
        return route(request)

    gcp.route = missing_a_zone


@pytest.mark.parametrize("partial_lists", [{1}, {2}, {1, 2, 3}], ids=str)
def test_a_partial_list_does_not_let_a_member_stop_with_a_later_tier(world, partial_lists):
    overlapping_tiers(world, partial_lists)

    world.ok(HIBERNATE)

    stopped_at = {effect.resource: effect.at for effect in world.clouds.gcp.effects}
    assert (stopped_at["db-2"] - stopped_at["app-1"]).total_seconds() >= world.clouds.gcp.state.stop_seconds


def test_a_partial_list_does_not_put_a_member_under_a_later_tiers_permission_to_lose_data(world):
    overlapping_tiers(world, {1}, local_ssd=True)

    assert (code(world.run(HIBERNATE)), world.clouds.gcp.effects) == ("Conflict", [])


def test_a_partial_list_does_not_hold_up_a_tier_that_can_share_no_member_with_it(world):
    apply(world, gcp_tier(world, "db"), ec2_tier(world))
    world.clouds.gcp.state.unreachable_zones = [FAR_ZONE]

    result = world.run(HIBERNATE, timeout="4m")

    assert (result["status"], world.clouds.aws.running()) == ("TIMED_OUT", set())


@pytest.mark.parametrize("fields", [{}, {"all": True}])
@pytest.mark.parametrize("fate", ["deleted", "skipped"])
def test_a_tier_whose_members_went_while_asleep_is_a_warning_and_the_rest_wake(world, fate, fields):
    asleep_since_monday(world, gcp_tier(world, "db", 1), gcp_tier(world, "app"))
    if fate == "deleted":
        world.clouds.gcp.delete_machine("db-1")
    else:
        relabel(world, "db-1", {"group": "db", "outwait-skip": "true"})

    result = world.ok(WAKE, **fields)

    assert "db-1" in warned(result)
    assert running(world) == APP


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_tier_that_never_matched_lets_the_others_wake_and_then_fails_the_run(world, place):
    tiers = [gcp_tier(world, "db"), gcp_tier(world, "app")]
    asleep_since_monday(world, *tiers)
    tiers.insert(place, NOTHING)
    apply(world, *tiers)

    result = world.run(WAKE)

    assert (code(result), running(world)) == ("NotFound", DB | APP)
    assert f"tier {place + 1}" in result["error"]["message"].lower()


def test_a_tier_that_was_deleted_while_asleep_is_still_only_a_warning_at_the_next_try(world):
    asleep_since_monday(world, gcp_tier(world, "db", 1), gcp_tier(world, "app"))
    world.clouds.gcp.delete_machine("db-1")
    world.clouds.gcp.machine("app-1").forbidden = True
    assert code(world.run(WAKE)) == "AccessDenied"
    world.clouds.gcp.machine("app-1").forbidden = False

    assert "db-1" in warned(world.ok(WAKE))
    assert running(world) == APP


def test_a_deleted_member_of_one_tier_does_not_excuse_another_that_never_matched(world):
    app = gcp_tier(world, "app")
    asleep_since_monday(world, app)
    world.clouds.gcp.delete_machine("app-2")
    apply(world, NOTHING, app)

    assert (code(world.run(WAKE)), running(world)) == ("NotFound", {"app-1"})


def test_selectors_that_are_together_run_side_by_side_and_count_as_one_tier(world):
    gcp, aws = world.clouds.gcp, world.clouds.aws
    together = {"together": [gcp_tier(world, "db", 1), group_tier(world)]}
    applied = apply(world, together, gcp_tier(world, "app"))["output"]
    assert [(match["number"], match["kind"]) for match in applied["matches"]] == [
        (1, "vm"),
        (1, "asg"),
        (2, "vm"),
    ]
    aws.state.launch_seconds = 200

    world.ok(HIBERNATE)
    output = world.ok(WAKE)["output"]

    when = {(effect.resource, effect.action): effect.at for effect in gcp.effects}
    emptied, restored = (effect.at for effect in aws.effects if effect.action == "resize")
    assert abs((emptied - when["db-1", "stop"]).total_seconds()) < gcp.state.stop_seconds
    assert abs((restored - when["db-1", "start"]).total_seconds()) < gcp.state.start_seconds
    assert (when["app-1", "start"] - restored).total_seconds() >= 200
    assert [(tier["number"], tier["machines"]["running"]) for tier in output["tiers"]] == [(1, 2), (2, 2)]


@pytest.mark.parametrize("trouble", ["UpdateAutoScalingGroup", "DescribeAutoScalingGroups"])
def test_trouble_with_one_selector_holds_up_the_next_tier_but_not_those_beside_it(world, trouble):
    together = {"together": [group_tier(world), gcp_tier(world, "db")]}
    asleep_since_monday(world, together, gcp_tier(world, "app"))
    world.clouds.aws.state.denied.add(trouble)

    assert (code(world.run(WAKE)), running(world)) == ("AccessDenied", DB)


def test_an_empty_selector_among_several_together_is_like_an_empty_tier(world):
    app = gcp_tier(world, "app")
    apply(world, {"together": [app, NOTHING]})
    assert (code(world.run(HIBERNATE)), running(world)) == ("NotFound", APP)

    asleep_since_monday(world, app)
    apply(world, {"together": [NOTHING, app]})
    assert (code(world.run(WAKE)), running(world)) == ("NotFound", APP)


def test_a_member_that_two_selectors_of_one_tier_match_is_stopped_and_counted_once(world):
    app = gcp_tier(world, "app")
    apply(world, {"together": [app, app]})

    assert world.ok(HIBERNATE)["output"]["machines"]["total"] == 2
    assert len(world.clouds.gcp.effects) == 2
