"""The simulated OVHcloud, judged by OVH's own client, schema and error samples."""

import json
from datetime import UTC, datetime

import httpx
import ovh
import pytest

from outwait_sandbox.clouds.ovh import OvhCloud
from outwait_sandbox.clouds.server import serve
from tests.support.clock import ManualClock
from tests.support.openapi import ovh_api

BLOCK = "/ip/192.0.2.8%2F29"


@pytest.fixture
def cloud():
    cloud = OvhCloud(ManualClock())
    cloud.seed()
    return cloud


@pytest.fixture
def connect(cloud, monkeypatch):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    with serve(cloud.handle) as origin:
        monkeypatch.setitem(ovh.client.ENDPOINTS, "simulated", f"{origin}/1.0")
        monkeypatch.setitem(ovh.client.OAUTH2_TOKEN_URLS, "simulated", f"{origin}/auth/oauth2/token")

        def connect(connection=cloud.connection, **changes):
            return ovh.Client(**connection(origin) | {"endpoint": "simulated"} | changes)

        yield connect


@pytest.mark.parametrize("login", ["connection", "oauth2_connection"])
def test_the_official_client_moves_an_ip(cloud, connect, login):
    client = connect(getattr(cloud, login))
    task = client.post(f"{BLOCK}/move", to="ns3001.example.net")
    cloud.clock.advance(30)
    assert client.get(f"{BLOCK}/task", function="genericMoveFloatingIp", status="doing") == [task["taskId"]]
    assert client.get(BLOCK)["routedTo"] == {"serviceName": "ns3000.example.net"}
    cloud.clock.advance(30)
    assert client.get(f"{BLOCK}/task/{task['taskId']}")["status"] == "done"
    assert client.get(BLOCK)["routedTo"] == {"serviceName": "ns3001.example.net"}


@pytest.mark.parametrize(
    ("changes", "path", "error"),
    [
        ({"application_key": "wrong"}, BLOCK, ovh.exceptions.InvalidKey),
        ({"consumer_key": "wrong"}, BLOCK, ovh.exceptions.NotCredential),
        ({"application_secret": "wrong"}, BLOCK, ovh.exceptions.BadParametersError),
        ({}, "/ip/192.0.2.8/29", ovh.exceptions.ResourceNotFoundError),
    ],
)
def test_the_official_client_recognises_refusals(cloud, connect, changes, path, error):
    # The official client tells key errors apart by errorCode alone.
    cloud.state.auth.sends_error_codes = True
    with pytest.raises(error):
        connect(**changes).get(path)


def test_tokens_and_timestamps_go_out_of_date(cloud, connect):
    signed, bearer = connect(), connect(cloud.oauth2_connection)
    assert signed.get(BLOCK) == bearer.get(BLOCK)
    cloud.clock.advance(3600)
    with pytest.raises(ovh.APIError, match="out of time"):
        signed.get(BLOCK)
    with pytest.raises(ovh.APIError, match="login first"):
        bearer.get(BLOCK)


def test_replies_match_the_published_schema(cloud, connect, contracts):
    client = connect()
    for path in client.get("/ip"):
        ip = "/ip/" + path.replace("/", "%2F")
        client.get(f"{ip}/move")
        tasks = [client.post(f"{ip}/move", to="ns3001.example.net"), client.post(f"{ip}/park")]
        for seconds in (0, 20):
            cloud.clock.advance(seconds)
            client.get(ip)
            client.get(f"{ip}/task")
            for task in tasks:
                client.get(f"{ip}/task/{task['taskId']}")
    client.get("/ip/service/ip-198.51.100.7")

    api = ovh_api(contracts)
    calls = [call for call in cloud.calls if "/auth/" not in call.request.url.path]
    assert len({api.check_reply(call.request, call.response) for call in calls}) == 8


@pytest.mark.parametrize("has_code", [True, False])
def test_errors_match_those_seen_in_the_field(cloud, connect, contracts, has_code):
    cloud.state.auth.sends_error_codes = has_code
    samples = json.loads((contracts / "error-samples.json").read_text())
    bodies = {sample["status"]: sample["body"] for sample in samples if sample["provider"] == "ovh"}
    signatures = (sample["body"] for sample in samples if sample["status"] == 400)
    [bodies[400]] = (body for body in signatures if ("errorCode" in body) == has_code)
    for client, status in [(connect(application_secret="wrong"), 400), (connect(), 404)]:
        with pytest.raises(ovh.APIError):
            client.get("/ip/192.0.2.99")
        reply = cloud.calls[-1].response
        assert (reply.status_code, reply.json()) == (status, bodies[status])


def test_the_signature_vectors_are_accepted(contracts):
    vectors = json.loads((contracts / "ovh/ovh-signature-vectors.json").read_text())
    cloud = OvhCloud(ManualClock(datetime.fromtimestamp(vectors["auth_time_response"], UTC)))
    for key in ("application_key", "application_secret", "consumer_key"):
        setattr(cloud.state.auth, key, vectors[key])
    for block in ("192.0.2.8/29", "203.0.113.7/32", "2001:db8::/64"):
        cloud.add_ip(block)
    cloud.add_service("pcc-198-51-100-1", "dedicatedCloud", ["198.51.100.2"])
    requests = [
        httpx.Request(vector["method"], vector["url"], headers=vector["headers"], content=vector["body"])
        for vector in vectors["vectors"]
    ]
    assert [cloud.handle(request).status_code for request in requests] == [200, 200, 200]


def test_a_move_in_flight_survives_a_restart(cloud):
    cloud.start_task("192.0.2.8/29", "ns3002.example.net")
    restarted = OvhCloud(cloud.clock)
    restarted.state = restarted.state.model_validate_json(cloud.state.model_dump_json())
    cloud.clock.advance(60)
    assert restarted.routed_to("192.0.2.8/29") == "ns3002.example.net"
