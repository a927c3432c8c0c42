import pytest

from tests.ovh.ips import GET, MOVE, PARK, THERE
from tests.support.openapi import ovh_api


@pytest.mark.parametrize(
    ("request_", "field", "fix"),
    [
        ({**MOVE, "to": ""}, "to", "is a variable unset"),
        ({**MOVE, "to": " "}, "to", "is a variable unset"),
        ({**MOVE, "to": None}, "to", "is a variable unset"),
        ({**MOVE, "ip": "192.0.2.9/29"}, "ip", "write 192.0.2.8/29"),
        ({**MOVE, "ip": "192.0.2.256"}, "ip", "such as"),
        ({**MOVE, "ip": "fe80::1%eth0"}, "ip", "such as"),
        ({**MOVE, "nexthop": "gateway"}, "nexthop", "IPv4 or IPv6 address"),
        ({**MOVE, "to": "pn-1234", "nexthop": "192.0.2.1"}, "nexthop", "cannot go with a vRack"),
        ({**PARK, "to": THERE}, "to", "unknown field"),
    ],
)
def test_bad_input_is_refused_before_any_call(world, ovh, request_, field, fix):
    error = world.run(request_)["error"]

    assert (error["code"], error["message"].partition(":")[0], ovh.calls) == ("InvalidRequest", field, [])
    assert fix in error["message"]


def test_every_request_matches_the_published_schema(world, ovh, contracts):
    ovh.add_service("pcc-1", "dedicatedCloud", ["198.51.100.2"])
    for request in (
        {**MOVE, "dry_run": True},
        MOVE,
        {**MOVE, "to": "pcc-1", "nexthop": "198.51.100.2"},
        PARK,
        GET,
    ):
        world.ok(request)

    api = ovh_api(contracts)
    requests = [call.request for call in ovh.calls if "/auth/" not in call.request.url.path]
    assert len({api.check_request(request) for request in requests}) == 6
