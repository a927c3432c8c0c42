import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.aiven.vpcs import ABSENT_ID, CLOUD, CREATE, DELETE, OTHER_RANGE, RANGE, actions, add_vpc, writes

IN_CLOUD = {**DELETE, "cloud_name": CLOUD}


@pytest.mark.parametrize("listed_for", [None, 0], ids=["shown as DELETED", "404"])
@pytest.mark.parametrize("by", ["vpc_id", "cloud_name"])
def test_a_delete_ends_when_the_vpc_is_gone_and_is_sent_once(world, aiven, by, listed_for):
    aiven.state.deleted_listed_seconds = listed_for
    vpc = add_vpc(aiven)
    request = {**DELETE, by: vpc.id if by == "vpc_id" else CLOUD}

    first = world.ok(request)
    assert vpc.state in ("DELETED", "FORGOTTEN")
    again = world.ok(request)

    assert first["output"] == {
        "vpc_id": vpc.id,
        "cloud_name": CLOUD,
        "network_cidr": RANGE,
        "state": "DELETED",
    }
    assert first["resource"] == f"aiven/acme/vpc/{CLOUD}/{RANGE}"
    assert (first["changed"], again["changed"], writes(aiven)) == (True, False, ["DELETE"])


def test_a_vpc_that_is_already_deleting_is_only_watched(world, aiven):
    vpc = add_vpc(aiven, state="DELETING")

    assert not world.ok(IN_CLOUD)["changed"]
    assert (vpc.state, writes(aiven)) == ("DELETED", [])


def test_a_rerun_after_a_timeout_sends_nothing(world, aiven):
    add_vpc(aiven)

    first = world.run(IN_CLOUD, timeout=5)
    world.ok(IN_CLOUD)

    assert (first["status"], first["output"]["state"], writes(aiven)) == ("TIMED_OUT", "DELETING", ["DELETE"])


def test_neither_a_lost_reply_nor_a_stale_read_repeats_a_delete(world, aiven):
    add_vpc(aiven)
    aiven.keep_history()
    world.time.advance(10)
    aiven.inject(Fault("lose_reply", "DELETE"), Fault("stale", "GET", times=1000, seconds=10))

    assert world.ok(IN_CLOUD)["changed"]
    assert writes(aiven) == ["DELETE"]


def test_services_in_the_way_are_named_before_anything_is_sent(world, aiven):
    aiven.state.services_hang_deletion = True
    vpc = add_vpc(aiven)
    aiven.add_service("orders-db", vpc)
    aiven.add_service("cache", vpc, "POWEROFF")
    aiven.add_service("elsewhere", aiven.add_vpc("acme", "aws-us-east-1", RANGE))

    result = world.run(IN_CLOUD)

    assert (result["error"]["code"], result["polls"], writes(aiven)) == ("Conflict", 0, [])
    assert result["error"]["message"].endswith("still holds services: cache, orders-db.")
    assert "sandbox-service-password" not in f"{world.executions()} {world.logs.getvalue()}"


@pytest.mark.parametrize(("linger", "code"), [(40, None), (3600, "Conflict")])
def test_a_409_just_after_the_services_deletion_is_retried_for_ten_minutes(world, aiven, linger, code):
    aiven.delete_service(aiven.add_service("orders-db", add_vpc(aiven)), machines_linger=linger)

    result = world.run(IN_CLOUD)

    assert (result["error"] or {}).get("code") == code
    assert min(linger, 600) <= result["elapsed_seconds"] < 700
    assert actions(aiven) == ([] if code else ["delete"])


def test_peerings_are_destroyed_only_when_the_request_allows_it(world, aiven):
    vpc = add_vpc(aiven)
    aiven.add_peering(vpc, "vpc-live")
    aiven.add_peering(vpc, "vpc-pending", "PENDING_PEER")
    aiven.add_peering(vpc, "vpc-ended", "DELETED_BY_PEER")

    error = world.run(IN_CLOUD)["error"]
    plan = world.ok(IN_CLOUD, delete_peerings=True, dry_run=True)["plan"]
    assert (error["code"], writes(aiven)) == ("Conflict", [])
    assert error["message"].endswith("peerings with vpc-live, vpc-pending.")
    assert "delete_peerings" in error["hint"]
    assert plan == [
        f"Delete the VPC {vpc.id} ({RANGE} in {CLOUD}), and its peerings with vpc-live, vpc-pending."
    ]

    world.ok(IN_CLOUD, delete_peerings=True)
    assert vpc.state == "DELETED"


def test_a_reply_without_the_peerings_is_not_taken_for_none(world, aiven):
    vpc = add_vpc(aiven)
    aiven.inject(Fault("answer", f"GET .*{vpc.id}", times=1000, status=200, body=vpc.as_list_entry()))

    assert (world.run(IN_CLOUD, timeout=3)["status"], writes(aiven)) == ("TIMED_OUT", [])


def test_of_two_vpcs_in_a_cloud_only_the_chosen_one_goes(world, aiven):
    by_range, by_id, kept = (add_vpc(aiven, each) for each in (RANGE, OTHER_RANGE, OTHER_RANGE))

    world.ok(IN_CLOUD, network_cidr=RANGE)
    world.ok(DELETE, vpc_id=by_id.id)

    assert [effect.resource for effect in aiven.effects] == [by_range.id, by_id.id]
    assert aiven.live_vpcs() == [kept]


@pytest.mark.parametrize(
    ("rival_range", "rival_state", "fields"),
    [(OTHER_RANGE, "ACTIVE", {}), (OTHER_RANGE, "DELETING", {}), (RANGE, "ACTIVE", {"network_cidr": RANGE})],
)
def test_two_vpcs_in_a_cloud_are_never_guessed_between(world, aiven, rival_range, rival_state, fields):
    vpcs = add_vpc(aiven), add_vpc(aiven, rival_range, rival_state)

    error = world.run(IN_CLOUD, **fields)["error"]

    assert (error["code"], writes(aiven)) == ("InvalidRequest", [])
    assert all(vpc.id in error["message"] for vpc in vpcs)


@pytest.mark.parametrize(("state", "newcomer_range"), [("DELETING", OTHER_RANGE), ("ACTIVE", RANGE)])
def test_a_vpc_that_appears_during_a_delete_is_left_alone(world, aiven, state, newcomer_range):
    add_vpc(aiven, state=state)
    execution = world.start(IN_CLOUD)
    world.time.advance(16)
    newcomer = add_vpc(aiven, newcomer_range)

    assert (world.wait(execution)["status"], aiven.live_vpcs()) == ("SUCCEEDED", [newcomer])


@pytest.mark.parametrize("fields", [{"vpc_id": ABSENT_ID}, {"cloud_name": CLOUD}])
def test_what_is_absent_counts_as_deleted_but_not_in_a_mistyped_project(world, aiven, fields):
    assert not world.ok(DELETE, **fields)["changed"]
    assert world.ok(DELETE, **fields, dry_run=True)["plan"] == []
    assert world.run(DELETE, **fields, project="acmee")["error"]["code"] == "NotFound"


@pytest.mark.parametrize("by", ["vpc_id", "cloud_name"])
def test_a_newer_delete_supersedes_a_build_and_waits_for_it(world, aiven, by):
    create = world.start(CREATE)
    world.time.advance(1)
    [vpc] = aiven.state.vpcs

    world.ok(DELETE, **{by: vpc.id if by == "vpc_id" else CLOUD})

    assert (world.wait(create)["error"]["code"], vpc.state) == ("Superseded", "DELETED")
    assert (aiven.effects[1].at - aiven.effects[0].at).total_seconds() >= 15


@pytest.mark.parametrize("fault", [Fault("refuse", "POST", times=3), Fault("delay", "POST", seconds=20)])
def test_a_delete_by_cloud_wins_over_an_older_create_that_does_not_show_yet(world, aiven, fault):
    aiven.inject(fault)
    create = world.start(CREATE)
    world.time.advance(1)

    world.ok(IN_CLOUD)
    world.time.advance(60)

    assert (world.wait(create)["error"]["code"], aiven.live_vpcs()) == ("Superseded", [])


def test_a_newer_create_waits_out_our_own_delete(world, aiven):
    old = add_vpc(aiven)
    world.start(IN_CLOUD)
    world.time.advance(2)

    assert world.ok(CREATE)["output"]["vpc_id"] != old.id
    assert (actions(aiven), old.state) == (["delete", "create"], "DELETED")


def test_a_stale_list_of_a_replaced_vpc_is_no_ambiguity(world, aiven):
    add_vpc(aiven)
    aiven.keep_history()
    world.time.advance(60)
    world.ok(IN_CLOUD)
    world.ok(CREATE)
    aiven.inject(Fault("stale", r"GET \S*/vpcs$", times=2, seconds=55))

    world.ok(IN_CLOUD, network_cidr=RANGE)

    assert (actions(aiven), aiven.live_vpcs()) == (["delete", "create", "delete"], [])


def test_an_unanswered_create_does_not_take_its_dead_predecessor_for_its_own(world, aiven):
    aiven.keep_history()
    world.time.advance(60)
    add_vpc(aiven, state="DELETED")
    aiven.inject(Fault("stale", "GET", seconds=30), Fault("lose_reply", "POST"))

    assert world.ok(CREATE)["output"]["state"] == "ACTIVE"
    assert actions(aiven) == ["create"]
