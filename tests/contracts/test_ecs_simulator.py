"""The simulated ECS and Application Auto Scaling, driven by stock boto3 and checked against its models."""

import json

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters

from outwait_sandbox.clouds.aws import AwsCloud
from outwait_sandbox.clouds.aws.ecs_state import SCALE_OUT, Target
from outwait_sandbox.clouds.aws.state import AwsState
from outwait_sandbox.clouds.server import serve
from tests.support.clock import ManualClock

pytestmark = pytest.mark.large

SESSION = boto3.Session("testing", "testing", region_name="eu-west-1")
DIMENSION = {"ServiceNamespace": "ecs", "ScalableDimension": "ecs:service:DesiredCount"}


def assert_known(value, shape):
    """botocore's parser drops the fields that its model lacks, so the JSON itself is walked."""
    if shape.type_name == "structure":
        for name, item in value.items():
            assert_known(item, shape.members[name])
    elif shape.type_name == "list":
        for item in value:
            assert_known(item, shape.member)
    elif shape.type_name == "string" and shape.enum:
        assert value in shape.enum


def check_reply(http_response, parsed, model, **_):
    if http_response.status_code == 200:
        assert_known(json.loads(http_response.content), model.output_shape)
        fields = {name: value for name, value in parsed.items() if name != "ResponseMetadata"}
        validate_parameters(fields, model.output_shape)


@pytest.fixture
def cloud():
    return AwsCloud(ManualClock())


@pytest.fixture
def client(cloud):
    def make(service):
        url, config = (
            cloud.connection(origin)["endpoints"][service],
            Config(retries={"total_max_attempts": 1}),
        )
        made = SESSION.client(service, endpoint_url=url, config=config)
        made.meta.events.register("after-call", check_reply)
        return made

    with serve(cloud.handle) as origin:
        yield make


def refusal(call, **fields):
    with pytest.raises(ClientError) as caught:
        call(**fields)
    assert caught.value.response["Error"]["Message"]
    return caught.value.response["Error"]["Code"]


def test_lists_come_in_tens_and_a_description_takes_at_most_ten(cloud, client):
    ecs, names = client("ecs"), [f"s{number}" for number in range(24)]
    for name in names:
        cloud.add_service(name, tags={"env": "dev"}, rollout="IN_PROGRESS", log_options={"url": "x"})
    cloud.add_service("agent", is_daemon=True)
    pages = ecs.get_paginator("list_services").paginate(cluster="shop", schedulingStrategy="REPLICA")
    assert [len(page["serviceArns"]) for page in pages] == [10, 10, 4]
    assert len(ecs.list_services(cluster="shop", maxResults=100)["serviceArns"]) == 25
    assert refusal(ecs.list_services) == "ClusterNotFoundException"
    assert refusal(ecs.describe_services, cluster="shop", services=names[:11]) == "InvalidParameterException"
    reply = ecs.describe_services(cluster="shop", services=["s0", "gone"])
    assert ("tags" in reply["services"][0], reply["failures"][0]["reason"]) == (False, "MISSING")
    [tagged] = ecs.describe_services(cluster="shop", services=["s0"], include=["TAGS"])["services"]
    assert tagged["tags"] == [{"key": "env", "value": "dev"}]


def test_tasks_follow_the_count_in_time_and_the_sdks_waiter_agrees(cloud, client):
    ecs, api = client("ecs"), cloud.add_service("api", desired=0)
    shown = ecs.update_service(cluster="shop", service="api", desiredCount=3)["service"]
    assert (shown["runningCount"], shown["pendingCount"]) == (0, 3)
    cloud.clock.advance(api.start_seconds)
    ecs.get_waiter("services_stable").wait(cluster="shop", services=["api"], WaiterConfig={"MaxAttempts": 1})
    assert ecs.update_service(cluster="shop", service="api", desiredCount=0)["service"]["runningCount"] == 3
    assert AwsState.model_validate_json(cloud.state.model_dump_json()) == cloud.state
    cloud.clock.advance(api.stop_seconds)
    assert cloud.ecs_service("api").running == 0


def test_updates_are_refused_and_throttled(cloud, client):
    ecs = client("ecs")
    cloud.add_service("agent", is_daemon=True)
    cloud.add_service("old", status="INACTIVE")
    codes = [
        refusal(ecs.update_service, cluster="shop", service=name, desiredCount=0)
        for name in ("agent", "old", *["gone"] * 49)
    ]
    assert codes[:2] == ["InvalidParameterException", "ServiceNotActiveException"]
    assert codes[2:] == ["ServiceNotFoundException"] * 48 + ["ThrottlingException"]


def test_a_registration_creates_keeps_what_it_omits_and_pulls_the_count(cloud, client):
    scaling, api = client("application-autoscaling"), cloud.add_service("api", desired=0)

    def register(**fields):
        scaling.register_scalable_target(ResourceId="service/shop/api", **DIMENSION, **fields)

    assert refusal(register, MinCapacity=2) == "ValidationException"
    register(MinCapacity=2, MaxCapacity=6, SuspendedState={SCALE_OUT: True})
    assert (refusal(register, MinCapacity=7), api.desired) == ("ValidationException", 2)
    cloud.scale_service("api", 9)
    register(MinCapacity=0)
    assert (api.target, api.desired) == (Target(0, 6, (SCALE_OUT,)), 6)
    [target] = scaling.describe_scalable_targets(**DIMENSION)["ScalableTargets"]
    assert (target["MaxCapacity"], target["SuspendedState"][SCALE_OUT]) == (6, True)
    too_many = [f"service/shop/s{number}" for number in range(51)]
    assert (
        refusal(scaling.describe_scalable_targets, ResourceIds=too_many, **DIMENSION) == "ValidationException"
    )


def test_an_alarm_or_a_schedule_revives_a_service_even_with_a_minimum_of_zero(cloud, client):
    services = (
        cloud.add_service("api", target=Target(0, 6), demand=3),
        cloud.add_service("batch", target=Target(0, 6)),
    )
    for service in services:
        client("ecs").update_service(cluster="shop", service=service.name, desiredCount=0)
    cloud.clock.advance(120)
    cloud.run_scheduled_action("batch", 2)
    assert [service.desired for service in services] == [3, 2]
