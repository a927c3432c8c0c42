import json
from datetime import UTC, datetime

import httpx
import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.ovh.ips import BLOCK, GET, MOVE, THERE, sent, use_oauth2
from tests.support.world import World


def calls_to(ovh, path):
    return [call for call in ovh.calls if call.request.url.path.endswith(path)]


def test_requests_are_signed_as_the_official_client_signs_them(contracts):
    published = json.loads((contracts / "ovh/ovh-signature-vectors.json").read_text())
    keys = {key: published[key] for key in ("application_key", "application_secret", "consumer_key")}
    requests = (
        GET,
        {
            "operation": "ovh.ip.move",
            "ip": "203.0.113.7",
            "to": "pcc-198-51-100-1",
            "nexthop": "198.51.100.2",
        },
        {"operation": "ovh.ip.park", "ip": "2001:db8::/64"},
    )
    transport = httpx.MockTransport(lambda request: ovh.handle(request))
    with World(datetime.fromtimestamp(published["local_time"], UTC), transport=transport) as world:
        ovh = world.clouds.ovh
        ovh.seed()
        ovh.add_ip("203.0.113.7")
        ovh.add_ip("2001:db8::/64", THERE)
        ovh.add_service("pcc-198-51-100-1", "dedicatedCloud", ["198.51.100.2"])
        ovh.state.auth = ovh.state.auth.model_copy(update=keys)
        ovh.state.clock_skew = published["auth_time_response"] - published["local_time"]
        ovh.state.script.seconds = 0
        for request, vector in zip(requests, published["vectors"], strict=True):
            world.connections["ovh"]["default"] = {"endpoint": vector["endpoint"], **keys}
            world.ok(request)

    for vector in published["vectors"]:
        [ours] = [call.request for call in ovh.calls if str(call.request.url) == vector["url"]]
        assert (ours.method, ours.content.decode()) == (vector["method"], vector["body"])
        assert {name: ours.headers[name] for name in vector["headers"]} == vector["headers"]


@pytest.mark.parametrize("skew", [480, -480])
def test_signatures_use_ovhs_time_and_follow_it_when_it_jumps(world, ovh, skew):
    ovh.state.clock_skew = skew
    world.ok(MOVE)
    assert ({call.response.status_code for call in ovh.calls}, len(calls_to(ovh, "/auth/time"))) == ({200}, 1)

    ovh.state.clock_skew = 0
    assert world.ok(GET)["polls"] == 0


def test_a_token_is_reused_renewed_before_it_expires_and_replaced_once_revoked(world, ovh):
    use_oauth2(world)
    world.ok(MOVE)
    assert (ovh.state.auth.tokens_issued, sent(ovh)) == (1, [THERE])

    world.time.advance(3500)
    world.ok(GET)
    assert (ovh.state.auth.tokens_issued, {call.response.status_code for call in ovh.calls}) == (2, {200})

    ovh.state.auth.tokens.clear()
    world.ok(GET)
    assert ovh.state.auth.tokens_issued == 3


@pytest.mark.parametrize(
    ("endpoint", "token_url"),
    [
        ("ovh-eu", "https://www.ovh.com/auth/oauth2/token"),
        ("ovh-ca", "https://ca.ovh.com/auth/oauth2/token"),
        ("https://api.us.ovhcloud.com/v1", "https://us.ovhcloud.com/auth/oauth2/token"),
    ],
)
def test_each_region_has_its_own_token_url(endpoint, token_url):
    with World(transport=httpx.MockTransport(lambda request: ovh.handle(request))) as world:
        ovh = world.clouds.ovh
        ovh.seed()
        use_oauth2(world)
        world.connections["ovh"]["default"]["endpoint"] = endpoint
        world.ok(GET)

    assert [str(call.request.url) for call in calls_to(ovh, "/token")] == [token_url]


@pytest.mark.parametrize("field", ["application_key", "application_secret", "consumer_key", "client_secret"])
def test_wrong_credentials_fail_at_once(world, ovh, field):
    if field == "client_secret":
        use_oauth2(world)
    world.connections["ovh"]["default"][field] = "mistyped-value"

    result = world.run(MOVE)

    assert (result["error"]["code"], result["polls"], sent(ovh)) == ("AccessDenied", 0, [])


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (400, "InvalidRequest"),
        (401, "AccessDenied"),
        (403, "AccessDenied"),
        (404, "NotFound"),
        (460, "Conflict"),
    ],
)
def test_a_refused_move_fails_at_once_with_what_support_would_ask_for(world, ovh, status, code):
    body = {"message": "No", "details": {"unauthorizedActionsByIAM": "ip:apiovh:move"}}
    ovh.inject(Fault("answer", "POST", status=status, body=body, headers={"X-Ovh-QueryID": "EU.1"}))

    result = world.run(MOVE)

    assert (result["error"]["code"], result["polls"], result["changed"]) == (code, 0, False)
    assert result["error"]["message"].endswith("No (missing ip:apiovh:move) (query EU.1)")


def test_an_ip_of_another_account_is_not_found_and_named(world, ovh):
    result = world.run(MOVE, ip="192.0.2.99")

    assert (result["error"]["code"], result["polls"]) == ("NotFound", 0)
    assert "192.0.2.99/32" in result["error"]["message"]


@pytest.mark.parametrize(
    ("connection", "problem"),
    [
        ({"application_key": "key", "application_secret": "secret"}, "consumer_key: is required"),
        ({"client_id": "id", "client_secret": "secret", "consumer_key": "key"}, "not both"),
        ({"client_id": "id", "client_secret": "secret", "endpoint": "kimsufi-eu"}, "no OAuth2"),
        ({"client_id": "id", "client_secret": "secret", "endpoint": "ovh-fr"}, "ovh-eu"),
    ],
)
def test_an_incomplete_connection_says_what_it_lacks(world, connection, problem):
    world.connections["ovh"]["default"] = connection

    error = world.run(GET, ip=BLOCK)["error"]

    assert (error["code"], problem in error["message"]) == ("InvalidRequest", True)
