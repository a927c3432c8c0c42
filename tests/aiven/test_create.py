import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.aiven.vpcs import CLOUD, CREATE, DELETE, OTHER_RANGE, RANGE, actions, add_vpc, writes


def test_a_create_ends_at_active_and_a_repeat_adopts_it(world, aiven):
    first, again = world.ok(CREATE), world.ok(CREATE)

    [vpc] = aiven.state.vpcs
    output = {"vpc_id": vpc.id, "cloud_name": CLOUD, "network_cidr": RANGE, "state": "ACTIVE"}
    assert first["output"] == again["output"] == output
    assert first["resource"] == f"aiven/acme/vpc/{CLOUD}/{RANGE}"
    assert (first["changed"], again["changed"], writes(aiven)) == (True, False, ["POST"])


def test_somebody_elses_build_is_adopted_and_watched_to_its_end(world, aiven):
    vpc = add_vpc(aiven, state="APPROVED")

    result = world.ok(CREATE)

    assert (result["output"]["vpc_id"], vpc.state, writes(aiven)) == (vpc.id, "ACTIVE", [])


def test_a_vpc_of_another_range_cloud_or_project_is_not_adopted(world, aiven):
    add_vpc(aiven, OTHER_RANGE)
    aiven.add_vpc("acme", "aws-us-east-1", RANGE)
    aiven.add_vpc("other", CLOUD, RANGE)

    assert world.ok(CREATE)["output"]["vpc_id"] == aiven.state.vpcs[3].id


@pytest.mark.parametrize("state", ["DELETING", "DELETED"])
def test_a_dying_vpc_is_waited_out_and_never_adopted(world, aiven, state):
    old = add_vpc(aiven, state=state)

    result = world.ok(CREATE)

    [new] = aiven.live_vpcs()
    assert (result["output"]["vpc_id"], old.state) == (new.id, "DELETED")
    assert new.created >= old.updated


def test_where_a_cloud_takes_one_vpc_a_dying_neighbour_is_waited_out(world, aiven):
    aiven.state.one_vpc_per_cloud = True
    add_vpc(aiven, OTHER_RANGE, "DELETING")

    assert world.ok(CREATE)["changed"]


def test_where_a_cloud_takes_one_vpc_a_live_neighbour_is_named_at_once(world, aiven):
    aiven.state.one_vpc_per_cloud = True
    neighbour = add_vpc(aiven, OTHER_RANGE)

    result = world.run(CREATE)

    assert (result["error"]["code"], result["polls"]) == ("Conflict", 0)
    assert neighbour.id in result["error"]["hint"]


def test_an_equal_vpc_that_is_too_new_to_be_listed_is_adopted_after_the_refusal(world, aiven):
    aiven.state.one_vpc_per_cloud, aiven.state.unlisted_seconds = True, 5
    vpc = add_vpc(aiven, state="APPROVED")

    result = world.ok(CREATE)

    assert (result["output"]["vpc_id"], result["changed"]) == (vpc.id, False)


def test_twins_are_never_guessed_between(world, aiven):
    twins = add_vpc(aiven), add_vpc(aiven)

    error = world.run(CREATE)["error"]

    assert (error["code"], writes(aiven)) == ("Conflict", [])
    assert all(vpc.id in error["message"] for vpc in twins)


@pytest.mark.parametrize(
    "fault",
    [
        Fault("lose_reply", "POST"),
        Fault("delay", "POST", seconds=20),
        Fault("answer_after", "POST", status=502, body="<h1>Bad Gateway</h1>"),
        Fault("answer_after", "POST", status=200, body=""),
    ],
    ids=lambda fault: f"{fault.kind} {fault.status}",
)
def test_an_unanswered_create_is_found_and_not_repeated(world, aiven, fault):
    aiven.state.unlisted_seconds = 10
    add_vpc(aiven, state="DELETED")
    aiven.inject(fault)

    assert world.ok(CREATE)["changed"]
    assert actions(aiven) == ["create"]


def test_a_create_that_never_arrived_is_sent_again(world, aiven):
    add_vpc(aiven, state="DELETED")
    aiven.inject(Fault("answer", "POST", status=503))

    world.ok(CREATE)

    assert actions(aiven) == ["create"]


def test_a_rerun_after_a_death_before_the_id_was_saved_adopts_the_vpc(world, aiven):
    aiven.inject(Fault("lose_reply", "POST"))
    aiven.state.unlisted_seconds = 10
    execution = world.start(CREATE)
    world.time.advance(1)
    world.abort(execution)
    assert actions(aiven) == ["create"]

    assert world.ok(CREATE)["output"]["vpc_id"] == aiven.state.vpcs[0].id
    assert actions(aiven) == ["create"]


def test_a_rerun_after_a_timeout_watches_the_same_build(world, aiven):
    aiven.state.unlisted_seconds = 15

    first = world.run(CREATE, timeout=5)
    again = world.ok(CREATE)

    assert (first["status"], first["output"]["state"]) == ("TIMED_OUT", "APPROVED")
    assert (again["output"]["vpc_id"], writes(aiven)) == (first["output"]["vpc_id"], ["POST"])


def test_a_new_state_is_no_success_and_no_reason_for_a_second_vpc(world, aiven):
    add_vpc(aiven, state="REBUILDING")

    result = world.run(CREATE, timeout=10)

    assert (result["status"], writes(aiven)) == ("TIMED_OUT", [])
    assert "REBUILDING" in result["error"]["message"]


def test_a_vpc_deleted_while_it_is_built_fails_the_create(world, aiven):
    execution = world.start(CREATE)
    world.time.advance(1)
    aiven.state.vpcs[0].state = "DELETING"

    assert (world.wait(execution)["error"]["code"], writes(aiven)) == ("Conflict", ["POST"])


def test_a_build_that_hangs_can_be_deleted(world, aiven):
    aiven.state.build_seconds = None
    assert world.run(CREATE, timeout=5)["status"] == "TIMED_OUT"
    world.time.advance(900)

    world.ok(DELETE, cloud_name=CLOUD)

    assert actions(aiven) == ["create", "delete"]


def test_creates_at_once_make_one_vpc_for_each_range(world, aiven):
    executions = [world.start(CREATE, network_cidr=each) for each in (RANGE, RANGE, OTHER_RANGE)]

    assert [world.wait(each)["status"] for each in executions] == ["SUCCEEDED"] * 3
    assert [vpc.network_cidr for vpc in aiven.live_vpcs()] == [RANGE, OTHER_RANGE]


def test_a_cloud_that_aiven_refuses_fails_at_once(world, aiven):
    result = world.run(CREATE, cloud_name="moon-base-1")

    assert (result["error"]["code"], result["polls"]) == ("InvalidRequest", 0)
    assert "unknown cloud moon-base-1" in result["error"]["message"]


def test_a_dry_run_plans_each_step_and_writes_nothing(world, aiven):
    step = f"Create a VPC for {RANGE} in {CLOUD}."
    assert world.ok(CREATE, dry_run=True)["plan"] == [step]
    dying = add_vpc(aiven, state="DELETING")
    assert world.ok(CREATE, dry_run=True)["plan"] == [
        f"Wait for the VPC {dying.id}, which is DELETING.",
        step,
    ]
    add_vpc(aiven)
    assert world.ok(CREATE, dry_run=True)["plan"] == []
    assert (writes(aiven), list(world.store.scan("aiven/"))) == ([], [])


def test_a_403_may_be_the_limit_of_one_vpc_or_a_missing_permission(world, aiven):
    other = add_vpc(aiven, OTHER_RANGE)
    aiven.inject(Fault("answer", "POST", times=9, status=403, body={"message": "Not allowed"}))

    error = world.run(CREATE)["error"]

    assert error["code"] == "AccessDenied"
    assert (other.id in error["hint"], "project:networking:write" in error["hint"]) == (True, True)
