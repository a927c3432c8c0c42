"""The simulated EKS, driven by stock boto3 over HTTP and checked against botocore's model."""

import json

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters

from outwait_sandbox.clouds.aws import AwsCloud
from outwait_sandbox.clouds.server import serve
from tests.support.clock import ManualClock

pytestmark = pytest.mark.large

SESSION = boto3.Session("testing", "testing", region_name="eu-west-1")
WEB = {"clusterName": "dev", "nodegroupName": "web"}
ASLEEP = {"minSize": 0, "maxSize": 1, "desiredSize": 0}


def assert_known(value, shape):
    """botocore's parser drops the fields that its model lacks and checks no enum, so the JSON is walked."""
    if shape.type_name == "structure":
        for name, item in value.items():
            assert_known(item, shape.members[name])
    elif shape.type_name == "list":
        for item in value:
            assert_known(item, shape.member)
    elif getattr(shape, "enum", None):
        assert value in shape.enum


def check_reply(http_response, parsed, model, **_):
    if http_response.status_code == 200:
        assert_known(json.loads(http_response.content), model.output_shape)
        validate_parameters(
            {name: it for name, it in parsed.items() if name != "ResponseMetadata"}, model.output_shape
        )
    else:
        assert parsed["Error"]["Code"] in [shape.name for shape in model.error_shapes]


@pytest.fixture
def cloud():
    cloud = AwsCloud(ManualClock())
    cloud.add_node_group("dev", "web")
    return cloud


@pytest.fixture
def api(cloud):
    with serve(cloud.handle) as origin:
        endpoint, config = (
            cloud.connection(origin)["endpoints"]["eks"],
            Config(retries={"total_max_attempts": 1}),
        )
        client = SESSION.client("eks", endpoint_url=endpoint, config=config)
        client.meta.events.register("after-call", check_reply)
        yield client


def refusal(call, **parameters):
    with pytest.raises(ClientError) as raised:
        call(**parameters)
    return raised.value.response["ResponseMetadata"]["HTTPStatusCode"], raised.value.response["Error"]["Code"]


def test_lists_are_paged_and_a_cluster_shows_its_other_compute(cloud, api):
    cloud.add_eks_cluster("dev", auto_mode=("system",), fargate_profiles=("jobs",))
    cloud.add_node_group("dev", "api")
    pages = api.get_paginator("list_nodegroups").paginate(clusterName="dev", PaginationConfig={"PageSize": 1})
    assert [page["nodegroups"] for page in pages] == [["api"], ["web"]]
    assert api.list_fargate_profiles(clusterName="dev")["fargateProfileNames"] == ["jobs"]
    assert api.describe_cluster(name="dev")["cluster"]["computeConfig"]["enabled"]
    assert refusal(api.list_nodegroups, clusterName="prod") == (404, "ResourceNotFoundException")


def test_an_update_is_successful_before_the_nodes_have_gone(cloud, api):
    request = {**WEB, "scalingConfig": ASLEEP, "clientRequestToken": "t" * 33}
    update = api.update_nodegroup_config(**request)["update"]
    assert api.update_nodegroup_config(**request)["update"] == update
    assert api.describe_nodegroup(**WEB)["nodegroup"]["status"] == "UPDATING"
    assert refusal(api.update_nodegroup_config, **WEB, scalingConfig=ASLEEP) == (
        409,
        "ResourceInUseException",
    )
    cloud.clock.advance(10)
    ended = api.describe_update(name="dev", nodegroupName="web", updateId=update["id"])["update"]
    assert (ended["status"], len(cloud.nodes_of("dev/web").instances)) == ("Successful", 3)
    cloud.clock.advance(90)
    assert cloud.nodes_of("dev/web").instances == []


def test_a_failed_update_and_a_degraded_group_give_their_reasons(cloud, api):
    group = cloud.node_group("dev/web")
    group.failures, group.issues = (("SubnetNotFound", "Gone"),), {"AsgInstanceLaunchFailures": "Full"}
    update = api.update_nodegroup_config(**WEB, scalingConfig=ASLEEP)["update"]
    cloud.clock.advance(10)
    ended = api.describe_update(name="dev", nodegroupName="web", updateId=update["id"])["update"]
    shown = api.describe_nodegroup(**WEB)["nodegroup"]
    assert (ended["status"], ended["errors"][0]["errorMessage"]) == ("Failed", "Gone")
    assert (shown["status"], shown["health"]["issues"][0]["message"]) == ("DEGRADED", "Full")


def test_bad_sizes_and_a_short_token_are_refused(cloud, api):
    for fields in (
        {"scalingConfig": {"minSize": 4}},
        {"scalingConfig": {"desiredSize": 0}},
        {"scalingConfig": {"maxSize": 2}},
        {"scalingConfig": ASLEEP, "clientRequestToken": "t" * 32},
    ):
        assert refusal(api.update_nodegroup_config, **WEB, **fields) == (400, "InvalidParameterException")
    assert cloud.effects == []
