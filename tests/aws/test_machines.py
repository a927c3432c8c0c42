import pytest

from outwait_sandbox.clouds.aws.groups_state import ACCOUNT
from outwait_sandbox.clouds.aws.state import Bucket
from outwait_sandbox.clouds.faults import Fault
from tests.support.one_tier import code, stragglers


@pytest.mark.parametrize("value", ["dev*", "de?v", "a\\b", '<"it\'s" & more, é>'])
def test_a_tag_is_text_and_never_a_pattern(dev, value):
    dev.add("chosen", labels={"env": value})
    dev.add("lookalike")
    dev.apply(tags={"env": value})
    dev.ok("hibernate")
    assert dev.cloud.running() == {"lookalike"}
    assert "lookalike" not in dev.calls("DescribeInstances")[0].response.text


@pytest.mark.parametrize("fields", [{"tags": {}}, {"tags": {"env": ""}}, {"region": "example.com/"}])
def test_a_bad_selector_is_refused(dev, fields):
    result = dev.apply(**fields)
    assert (code(result), dev.cloud.calls) == ("InvalidRequest", [])
    assert next(iter(fields)) in result["error"]["message"]


def test_deleted_instances_are_no_members_and_a_new_state_is_neither_up_nor_down(dev):
    for status in ("pending", "running", "stopping", "stopped", "shutting-down", "terminated", "invented"):
        dev.add(status, status=status)
    dev.add("in-virginia", zone="us-east-1a")
    dev.apply()
    result = dev.run("hibernate", timeout="70s")
    assert (result["status"], set(stragglers(result))) == ("TIMED_OUT", {"pending", "stopping", "invented"})
    assert result["output"]["machines"] == {"total": 5, "running": 0, "stopped": 2, "other": 3}
    assert dev.writes("stop") == {"running": 1}


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ({"machine_type": "m5d.large"}, "discard_instance_store"),
        ({"root_device": "instance-store"}, "boots from an instance store"),
        (
            {"scaling_group": "pool"},
            "group pool, which would replace it (select the group instead, with `kind: asg`",
        ),
        ({"spot": "one-time"}, "one-time Spot"),
        ({"spot": "persistent", "spot_request_cancelled": True}, "whose request has ended"),
        ({"spot": "persistent", "spot_launch_group": "render"}, "group render"),
        ({"spot": "persistent", "spot_zone_group": "near"}, "group near"),
        ({"spot": "persistent", "labels": {"env": "dev", "aws:ec2:fleet-id": "fleet-1"}}, "fleet fleet-1"),
        ({"spot": "persistent", "labels": {"env": "dev", "aws:ec2spot:fleet-request-id": "sfr-1"}}, "sfr-1"),
    ],
)
def test_an_instance_that_a_stop_would_harm_is_reported_before_any_is_stopped(dev, trouble, said):
    dev.add("plain")
    [delicate] = dev.add("delicate", **trouble)
    dev.apply()
    error = dev.run("hibernate")["error"]
    assert (error["code"], dev.calls("StopInstances")) == ("Conflict", [])
    assert delicate.id in error["message"]
    assert said in error["message"]


def test_persistent_spot_and_an_allowed_instance_store_are_stopped(dev):
    dev.add("spot", spot="persistent")
    dev.add("scratch", machine_type="i3.large")
    dev.apply(discard_instance_store=True)
    dev.ok("hibernate")
    assert (dev.cloud.running(), dev.calls("DescribeInstanceTypes")) == (set(), [])


@pytest.mark.parametrize(("errors_name_instances", "most_calls"), [(True, 3), (False, 22)])
def test_one_bad_instance_is_isolated_from_its_batch(dev, errors_name_instances, most_calls):
    dev.add_many(99)
    dev.add("protected", stop_protection=True)
    dev.cloud.state.errors_name_instances = errors_name_instances
    dev.apply()
    result = dev.run("hibernate")
    assert (code(result), dev.cloud.running()) == ("Conflict", {"protected"})
    assert "disableApiStop" in stragglers(result)["protected"]["reason"]
    assert len(dev.calls("StopInstances")) <= most_calls


def test_the_search_for_bad_instances_ends_even_with_five_calls_at_a_time(dev):
    good = {machine.name for machine in dev.add_many(12, status="stopped")}
    dev.add(*"abcdef", status="stopped", forbidden=True)
    dev.cloud.state.errors_name_instances = False
    dev.apply()
    result = dev.run("wake")
    assert (code(result), dev.cloud.running()) == ("AccessDenied", good)
    assert set(stragglers(result)) == set("abcdef")


def test_many_pools_without_capacity_starve_no_other(dev):
    for number in range(9):
        dev.add(f"node-{number}", status="stopped", machine_type=f"m{number}.large")
        dev.cloud.state.capacity[f"m{number}.large"] = int(number == 8)
    dev.apply()
    dev.run("wake", timeout="60s")
    assert dev.cloud.running() == {"node-8"}


def test_a_throttled_start_waits_for_its_instances_tokens(dev):
    dev.add_many(40, status="stopped")
    empty = Bucket(tokens=0, at=dev.world.time.now())
    dev.cloud.state.buckets[f"{ACCOUNT}/eu-west-1/StartInstances/instances"] = empty
    dev.apply()
    dev.ok("wake")
    assert [call.response.status_code for call in dev.calls("StartInstances")] == [503, 200]
    assert len(dev.cloud.running()) == 40


def test_a_start_that_kms_fails_is_sent_once_and_works_once_the_key_is_granted(dev):
    [encrypted] = dev.add("encrypted", status="stopped", fails_to_start=True)
    dev.apply()
    error = dev.run("wake")["error"]
    assert (error["code"], dev.writes("start")) == ("ProviderFailed", {"encrypted": 1})
    assert ("Client.InternalError" in error["message"], "Ec2KmsKeyArns" in error["hint"]) == (True, True)

    # Reads that still show the first failure must not fail the second start.
    encrypted.fails_to_start = False
    dev.cloud.keep_history()
    dev.world.time.advance(60)
    dev.cloud.inject(Fault("stale", "DescribeInstances", times=4, seconds=20))
    dev.ok("wake", all=True)
    assert dev.writes("start") == {"encrypted": 2}


def test_a_start_that_fails_on_ec2s_side_is_sent_again_and_its_reason_given(dev):
    reason = "Server.InternalError: Internal error on launch"
    dev.add("unlucky", status="stopped", fails_to_start=True, start_failure=reason)
    dev.apply()
    result = dev.run("wake", timeout="100s")
    assert (code(result), dev.writes("start")["unlucky"] > 1) == ("TimedOut", True)
    assert reason in stragglers(result)["unlucky"]["reason"]


def test_present_matches_any_value_and_its_key_is_never_a_pattern(dev):
    dev.add("empty", labels={"night*": ""})
    dev.add("valued", labels={"night*": "off"})
    dev.add("lookalike", labels={"nightly": "off"})
    dev.apply(tags={"night*": {"present": True}})
    dev.ok("hibernate")
    assert dev.cloud.running() == {"lookalike"}
    assert "lookalike" not in dev.calls("DescribeInstances")[0].response.text


def test_instances_that_are_left_alone_block_nothing_and_cost_no_calls(dev):
    dev.add("plain")
    trouble = {"machine_type": "m5d.large", "spot": "one-time"}
    dev.add("marked", labels={"env": "dev", "outwait-skip": ""}, **trouble)
    _, by_id = dev.add("by-name", "by-id", **trouble)
    dev.apply(exclude=["by-name", by_id.id])
    dev.ok("hibernate")
    assert (dev.cloud.running(), dev.calls("Spot")) == ({"marked", "by-name", "by-id"}, [])
    assert not any("m5d" in call.response.text for call in dev.calls("DescribeInstanceTypes"))


def test_a_list_whose_pages_go_round_in_a_circle_is_not_followed(dev):
    dev.add("plain")
    dev.apply()
    for token in "aba":
        body = f"<Response><reservationSet/><nextToken>{token}</nextToken></Response>"
        dev.cloud.inject(Fault("answer", "DescribeInstances", status=200, body=body))
    result = dev.ok("hibernate")
    assert ("leads back to a page" in dev.world.logs.getvalue(), result["changed"]) == (True, True)
