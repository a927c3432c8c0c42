"""A provider may state an error in several fields, and drop any of them."""

import json

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.support.one_tier import OneTier, code

OVH_GET = {"operation": "ovh.ip.get", "ip": "192.0.2.8/29"}


def one_machine(world, provider):
    dev = OneTier(world, provider)
    dev.add("a")
    dev.apply()
    return dev


def pause_after(world, cloud, request):
    """The seconds between the start of a run that succeeds and its first write."""
    began = world.time.now()
    world.ok(request)
    return (cloud.effects[0].at - began).total_seconds()


HIBERNATE = {"operation": "cluster.hibernate", "name": "dev"}


@pytest.mark.parametrize("sends_error_codes", [True, False])
def test_ovh_denies_a_bad_signature_at_once_and_a_clock_jump_is_followed(world, sends_error_codes):
    ovh = world.clouds.ovh
    ovh.seed()
    ovh.state.auth.sends_error_codes = sends_error_codes
    world.ok(OVH_GET)
    ovh.state.clock_skew = 600
    assert world.ok(OVH_GET)["polls"] == 0

    world.connections["ovh"]["default"]["application_secret"] = "mistyped-value"
    result = world.run(OVH_GET)
    assert (code(result), result["polls"]) == ("AccessDenied", 0)


def test_the_errors_that_ovhs_users_have_published(world, contracts):
    samples = json.loads((contracts / "error-samples.json").read_text())
    world.clouds.ovh.seed()
    codes = []
    for sample in (each for each in samples if each["provider"] == "ovh"):
        world.clouds.ovh.faults = [Fault("answer", "GET /1.0/ip", 99, sample["status"], sample["body"])]
        result = world.run(OVH_GET)
        codes.append((code(result), result["polls"]))
    assert codes == [("AccessDenied", 0)] * 3 + [("NotFound", 0), ("AccessDenied", 0)]


@pytest.mark.parametrize(
    "error",
    [
        {"errors": [{"reason": "rateLimitExceeded"}], "details": None, "message": None},
        {"details": [{"@type": "Help"}, {"reason": "RATE_LIMIT_EXCEEDED"}]},
        {"status": "RESOURCE_EXHAUSTED"},
        {"message": "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'."},
        {"errors": [{"message": "Rate Limit Exceeded"}]},
    ],
)
def test_googles_403_for_a_rate_limit_pauses_until_the_next_minute(world, error):
    dev = one_machine(world, "gcp")
    dev.cloud.inject(Fault("answer", "/stop", status=403, body={"error": error}))
    assert pause_after(world, dev.cloud, HIBERNATE) >= 55


@pytest.mark.parametrize(
    ("error", "expected", "hint"),
    [
        ({"message": "Quota 'CPUS' exceeded.", "status": "RESOURCE_EXHAUSTED"}, "ProviderFailed", "quota"),
        ({"details": [{"reason": "SERVICE_DISABLED"}]}, "AccessDenied", "services enable"),
        ({"message": "It has not been used before or it is disabled."}, "AccessDenied", "services enable"),
    ],
)
def test_googles_other_403s_say_what_to_do(world, error, expected, hint):
    dev = one_machine(world, "gcp")
    dev.cloud.inject(Fault("answer", "/stop", status=403, body={"error": error}))
    result = dev.run("hibernate")
    assert (code(result), hint in result["error"]["hint"]) == (expected, True)


def test_a_google_operation_that_shows_only_a_failing_status_has_failed(world):
    dev = one_machine(world, "gcp")
    dev.cloud.state.machines["a"].ignores_writes = True
    done = {"name": "x", "status": "DONE", "httpErrorStatusCode": 403, "httpErrorMessage": "FORBIDDEN"}
    dev.cloud.inject(Fault("answer", "/operations/", status=200, body=done))
    error = dev.run("hibernate")["error"]
    assert (error["code"], "403 FORBIDDEN" in error["message"]) == ("ProviderFailed", True)


@pytest.mark.parametrize(
    ("status", "fields", "expected"),
    [
        (400, "<Code>Client.RequestLimitExceeded</Code>", None),
        (400, "<Code>RequestThrottledException</Code>", None),
        (400, "<Code>Other</Code><Message>Rate exceeded</Message>", None),
        (400, "<Code>RequestTimeout</Code>", None),
        (403, "<Code>InventedNextYear</Code>", "AccessDenied"),
        (403, "<Message>You are not authorized to perform this operation.</Message>", "AccessDenied"),
    ],
)
def test_aws_errors_are_known_by_code_status_or_message(world, status, fields, expected):
    dev = one_machine(world, "aws")
    body = f"<Response><Errors><Error>{fields}</Error></Errors></Response>"
    dev.cloud.inject(Fault("answer", "StopInstances", status=status, body=body))
    assert code(dev.run("hibernate")) == expected


@pytest.mark.parametrize(
    ("kind", "connection", "named"),
    [
        ("vm", {}, "Ec2Enabled=true"),
        ("asg", {}, "AutoScalingEnabled=true"),
        ("vm", {"role_arn": "arn:aws:iam::123456789012:role/untrusting"}, "AssumableRoleArns"),
        (
            "vm",
            {"role_arn": "arn:aws:iam::123456789012:role/weak"},
            "Grant arn:aws:iam::123456789012:role/weak",
        ),
    ],
)
def test_an_aws_denial_names_what_is_missing(world, kind, connection, named):
    dev = OneTier(world, "aws")
    dev.apply(kind=kind)
    dev.cloud.state.denied = {"DescribeInstances", "DescribeAutoScalingGroups"}
    dev.cloud.state.roles["arn:aws:iam::123456789012:role/weak"] = None
    world.connections["aws"]["default"] |= connection
    error = dev.run("hibernate")["error"]
    assert (error["code"], named in error["hint"]) == ("AccessDenied", True)


def test_aivens_pause_is_found_among_its_errors(world):
    aiven = world.clouds.aiven
    aiven.seed()
    body = {"errors": [{"message": "Rate limit 120 exceeded - try again in 28s"}]}
    aiven.inject(Fault("answer", "GET", status=429, body=body))
    create = {"operation": "aiven.vpc.create", "project": "acme-dev", "cloud_name": "aws-eu-north-1"}
    assert pause_after(world, aiven, create | {"network_cidr": "10.99.0.0/24"}) >= 28


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (413, {"overLimit": {"message": "This request was rate-limited."}}, None),
        (413, {"overLimit": {"message": "Quota exceeded for cores"}}, "ProviderFailed"),
        (409, {"message": "Cannot 'stop' it while it is in task_state rebooting"}, None),
    ],
)
def test_novas_older_and_unwrapped_errors(world, status, body, expected):
    cloud = world.clouds.openstack
    cloud.add_server("a", tags=["dev"])
    tier = {"provider": "openstack", "tags": ["dev"]}
    world.ok(operation="cluster.apply", cluster={"name": "dev", "tiers": [tier]})
    cloud.inject(Fault("answer", "POST .*/action", status=status, body=body))
    assert code(world.run(HIBERNATE)) == expected
