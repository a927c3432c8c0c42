"""The simulated Aiven, judged by Aiven's own client, schema and error samples."""

import json

import pytest
from aiven.client.client import AivenClient, Error

from outwait_sandbox.clouds.aiven import AivenCloud
from outwait_sandbox.clouds.server import serve
from tests.support.clock import ManualClock
from tests.support.openapi import aiven_api


@pytest.fixture
def cloud():
    cloud = AivenCloud(ManualClock())
    cloud.seed()
    return cloud


@pytest.fixture
def client(cloud):
    with serve(cloud.handle) as origin:
        client = AivenClient(base_url=origin)
        client.set_auth_token(cloud.state.token)
        yield client


def test_the_official_client_sees_a_vpc_through_its_life(cloud, client):
    cloud.state.deleted_listed_seconds = 600
    vpc_id = client.create_project_vpc("acme-dev", "aws-eu-west-1", "10.0.0.0/24", [])["project_vpc_id"]

    def state_after(seconds):
        cloud.clock.advance(seconds)
        return client.get_project_vpc("acme-dev", vpc_id)["state"]

    assert [state_after(149), state_after(1)] == ["APPROVED", "ACTIVE"]
    client.delete_project_vpc("acme-dev", vpc_id)
    assert [state_after(89), state_after(1)] == ["DELETING", "DELETED"]
    with pytest.raises(Error, match="VPC does not exist"):
        state_after(600)


def test_a_deleted_service_blocks_its_vpc_until_its_machines_are_gone(cloud, client):
    [service] = cloud.state.services
    cloud.delete_service(service, machines_linger=30)
    assert client.get_services("acme-dev") == []
    with pytest.raises(Error, match="while there are services in it"):
        client.delete_project_vpc("acme-dev", service.vpc_id)
    cloud.clock.advance(30)
    assert client.delete_project_vpc("acme-dev", service.vpc_id)["state"] == "DELETING"


def test_replies_match_the_published_schema(cloud, client, contracts):
    peered = cloud.state.vpcs[1]
    cloud.add_peering(peered, "vpc-0abc")
    client.create_project_vpc("acme-dev", "aws-eu-west-1", "10.0.0.0/24", [])
    client.get_project_vpc("acme-dev", peered.id)
    client.delete_project_vpc("acme-dev", peered.id)
    client.list_project_vpcs("acme-dev")
    client.get_services("acme-dev")

    api = aiven_api(contracts)
    assert len({api.check_reply(call.request, call.response) for call in cloud.calls}) == 5


def test_the_rate_limit_reply_is_the_one_seen_in_the_field(cloud, client, contracts):
    samples = json.loads((contracts / "error-samples.json").read_text())
    [sample] = [sample for sample in samples if (sample["provider"], sample["status"]) == ("aiven", 429)]
    cloud.rate_limit(28)
    with pytest.raises(Error) as refusal:
        client.list_project_vpcs("acme-dev")
    assert (refusal.value.status, refusal.value.response.json()) == (429, sample["body"])


def test_a_wrong_token_is_refused(client):
    client.set_auth_token("wrong")
    with pytest.raises(Error, match="status 403"):
        client.list_project_vpcs("acme-dev")


def test_a_build_in_flight_survives_a_restart(cloud):
    cloud.add_vpc("acme-dev", "aws-eu-west-1", "10.0.0.0/24", "APPROVED")
    restarted = AivenCloud(cloud.clock)
    restarted.state = restarted.state.model_validate_json(cloud.state.model_dump_json())
    cloud.clock.advance(150)
    assert [vpc.state for vpc in restarted.live_vpcs()] == ["ACTIVE"] * 3


@pytest.mark.large
def test_the_official_client_powers_a_service_off_and_on(cloud, client):
    def state_after(seconds):
        cloud.clock.advance(seconds)
        return client.get_service("acme-dev", "orders-db")["state"]

    service = cloud.service("orders-db")
    service.termination_protection = service.missing_wal = True
    with pytest.raises(Error, match="protected against termination"):
        client.update_service("acme-dev", "orders-db", powered=False)
    service.termination_protection = False
    client.update_service("acme-dev", "orders-db", powered=False)
    assert [state_after(24), state_after(1)] == ["RUNNING", "POWEROFF"]
    # This client leaves allow_unclean_poweroff at Aiven's default.
    assert service.lost_data

    moved = client.update_service("acme-dev", "orders-db", powered=True, project_vpc_id=None)
    assert moved["project_vpc_id"] is None
    assert [state_after(239), state_after(1)] == ["REBUILDING", "RUNNING"]
