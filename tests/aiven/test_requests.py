import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.aiven.vpcs import ABSENT_ID, CLOUD, CREATE, DELETE, GET, OTHER_RANGE, RANGE, add_vpc
from tests.support.openapi import aiven_api


@pytest.mark.parametrize(
    ("request_", "field", "fix"),
    [
        ({**CREATE, "network_cidr": "10.0.0.0/19"}, "network_cidr", "/20 to /24"),
        ({**CREATE, "network_cidr": "10.0.0.0/25"}, "network_cidr", "/20 to /24"),
        ({**CREATE, "network_cidr": "10.0.0.0"}, "network_cidr", "/20 to /24"),
        ({**CREATE, "network_cidr": "10.0.1.7/24"}, "network_cidr", "write 10.0.1.0/24"),
        ({**CREATE, "network_cidr": "fd00::/24"}, "network_cidr", "IPv4"),
        ({**CREATE, "cloud_name": ""}, "cloud_name", "is empty"),
        ({**CREATE, "project": "acme/dev"}, "project", "such as"),
        (DELETE, "vpc_id", "or cloud_name"),
        ({**DELETE, "network_cidr": RANGE}, "vpc_id", "or cloud_name"),
        ({**DELETE, "vpc_id": "vpc-0abc"}, "vpc_id", "UUID"),
        ({**DELETE, "vpc_id": ABSENT_ID, "cloud_name": CLOUD}, "cloud_name", "remove one"),
        ({**DELETE, "vpc_id": ABSENT_ID, "network_cidr": RANGE}, "network_cidr", "remove one"),
        ({**DELETE, "cloud_name": CLOUD, "network_cidr": ""}, "network_cidr", "is empty"),
        ({**GET, "cloud_name": CLOUD, "delete_peerings": True}, "delete_peerings", "unknown field"),
    ],
)
def test_bad_input_is_refused_before_any_call(world, aiven, request_, field, fix):
    error = world.run(request_)["error"]

    assert (error["code"], error["message"].partition(":")[0], aiven.calls) == ("InvalidRequest", field, [])
    assert fix in error["message"]


def test_a_get_finds_one_vpc_however_it_is_named(world, aiven):
    add_vpc(aiven, OTHER_RANGE, "DELETED")
    vpc = add_vpc(aiven, state="APPROVED")
    names = {"vpc_id": vpc.id.upper()}, {"cloud_name": CLOUD}, {"cloud_name": CLOUD, "network_cidr": RANGE}

    for result in (world.ok(GET, **name) for name in names):
        assert result["resource"] == f"aiven/acme/vpc/{CLOUD}/{RANGE}"
        assert (result["output"]["vpc_id"], result["output"]["state"]) == (vpc.id, "APPROVED")


def test_a_get_is_refused_between_two_vpcs_and_not_found_for_none(world, aiven):
    deleted = add_vpc(aiven, state="DELETED")
    for name in {"vpc_id": deleted.id}, {"vpc_id": ABSENT_ID}, {"cloud_name": CLOUD}:
        assert world.run(GET, **name)["error"]["code"] == "NotFound"
    add_vpc(aiven)
    add_vpc(aiven, OTHER_RANGE)
    assert world.run(GET, cloud_name=CLOUD)["error"]["hint"] == "Choose one with vpc_id or network_cidr."


def test_a_wrong_token_fails_at_once(world, aiven):
    world.connections["aiven"]["default"]["token"] = "revoked-token"

    result = world.run(CREATE)

    assert (result["error"]["code"], len(aiven.calls)) == ("AccessDenied", 1)
    assert "project:networking:read" in result["error"]["hint"]


def test_the_pause_that_the_rate_limit_names_is_kept(world, aiven):
    aiven.rate_limit(28)

    world.ok(CREATE)

    assert [call.response.status_code for call in aiven.calls].count(429) == 1


@pytest.mark.parametrize(
    ("status", "body"), [(502, "<h1>Bad Gateway</h1>"), (404, "<h1>Not Found</h1>"), (200, ""), (200, {})]
)
@pytest.mark.parametrize("by", ["vpc_id", "cloud_name"])
def test_an_odd_reply_never_passes_for_a_vpc_that_is_gone(world, aiven, by, status, body):
    vpc = add_vpc(aiven)
    aiven.state.delete_seconds = 0
    aiven.inject(Fault("answer", "GET", times=2, status=status, body=body))

    world.ok(DELETE, **{by: vpc.id if by == "vpc_id" else CLOUD})

    assert vpc.state == "DELETED"


def test_every_request_matches_the_published_schema(world, aiven, contracts):
    world.ok(CREATE)
    world.ok(DELETE, cloud_name=CLOUD)

    api = aiven_api(contracts)
    assert len({api.check_request(call.request) for call in aiven.calls}) == 5
