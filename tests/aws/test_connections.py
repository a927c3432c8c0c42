import json

import pytest

from outwait.providers.aws.connection import AwsConnection
from outwait_sandbox.clouds.faults import Fault
from tests.support.one_tier import code

ROLE = "arn:aws:iam::210987654321:role/outwait"


@pytest.fixture
def connection(dev):
    dev.add("ours")
    dev.add("theirs", account="210987654321")
    dev.cloud.state.roles[ROLE] = "made-up-external-id"
    return dev.world.connections["aws"]["default"]


def test_an_assumed_role_acts_in_its_own_account_and_is_renewed(dev, connection):
    connection.update(role_arn=ROLE, external_id="made-up-external-id")
    dev.apply()
    dev.ok("hibernate")
    assert (dev.cloud.running(), len(dev.calls("AssumeRole"))) == ({"ours"}, 1)
    dev.cloud.state.sessions.clear()
    dev.ok("get")
    dev.world.time.advance(3600)
    result = dev.ok("wake")
    assert (dev.cloud.running(), len(dev.calls("AssumeRole"))) == ({"ours", "theirs"}, 3)
    token = dev.cloud.calls[-1].request.headers["X-Amz-Security-Token"]
    assert token not in json.dumps(result) + dev.world.logs.getvalue()


def test_a_role_that_does_not_trust_us_is_denied(dev, connection):
    connection.update(role_arn=ROLE)
    dev.apply()
    result = dev.run("hibernate")
    assert (code(result), dev.calls("Instances")) == ("AccessDenied", [])
    assert ROLE in result["error"]["message"]


@pytest.mark.parametrize("action", ["DescribeInstances", "DescribeInstanceTypes", "StopInstances"])
def test_a_missing_permission_is_named(dev, connection, action):
    dev.cloud.state.denied = {action}
    dev.apply()
    result = dev.run("hibernate")
    assert (code(result), dev.cloud.effects) == ("AccessDenied", [])
    assert f"ec2:{action}" in result["error"]["message"]


def test_bad_credentials_are_not_blamed_on_each_instance_in_turn(dev, connection):
    dev.add_many(20)
    dev.apply()
    body = "<Response><Errors><Error><Code>AuthFailure</Code></Error></Errors></Response>"
    dev.cloud.inject(fault := Fault("answer", "StopInstances", times=5, status=401, body=body))
    assert (code(dev.run("hibernate")), fault.times) == ("AccessDenied", 4)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"endpoint": "http://aws.sandbox.invalid"}, "HTTPS"),
        ({"endpoints": {"rds": "http://aws.sandbox.invalid"}}, "HTTPS"),
        ({"endpoints": {"asg": "https://aws.sandbox.invalid"}}, "autoscaling"),
        ({"role_arn": "outwait"}, "role_arn"),
    ],
)
def test_an_unusable_connection_is_refused_before_any_call(dev, connection, change, named):
    connection.update(change)
    dev.apply()
    result = dev.run("hibernate")
    assert (code(result), dev.cloud.calls) == ("InvalidRequest", [])
    assert named in result["error"]["message"]


def test_each_service_has_its_own_endpoint(groups):
    groups.add()
    groups.world.connections["aws"]["default"]["endpoints"] = {
        "autoscaling": "https://aws.sandbox.invalid/asg"
    }
    groups.apply()
    assert {call.request.url.path for call in groups.cloud.calls} == {"/asg"}


def test_ec2s_endpoint_serves_no_other_service_but_sts():
    connection = AwsConnection(endpoint="https://ec2.example.net")
    served = [each for each in ("ec2", "sts", "autoscaling", "rds") if connection.endpoint_of(each)]
    assert served == ["ec2", "sts"]
