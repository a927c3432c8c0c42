import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.ovh.ips import BLOCK, ELSEWHERE, HOME, MOVE, THERE, sent

TYPO = "ns3001.exmaple.net"
PROJECT = "5f1e0c7a9b3d4e62a8c04d7f1b6e9a23"
NOT_GRANTED = {"class": "Client::Forbidden", "message": "This call has not been granted"}


def hide_the_list(ovh, status=403, body=NOT_GRANTED):
    ovh.inject(Fault("answer", "GET .*/move", times=99, status=status, body=body))


def test_a_dry_run_to_a_service_that_is_no_destination_fails_and_names_the_nearest(world, ovh):
    error = world.run(MOVE, to=TYPO, dry_run=True)["error"]

    assert (error["code"], sent(ovh)) == ("InvalidRequest", [])
    assert f"not among the destinations of {BLOCK}; did you mean '{THERE}'" in error["message"]


def test_a_dry_run_lists_the_destinations_when_none_is_near(world, ovh):
    assert f"lists {THERE}, {ELSEWHERE}." in world.run(MOVE, to="vps-9", dry_run=True)["error"]["message"]
    ovh.state.services.clear()
    assert "lists none." in world.run(MOVE, dry_run=True)["error"]["message"]


@pytest.mark.parametrize("to", [THERE, HOME])
def test_a_dry_run_to_a_destination_or_to_where_the_ip_is_passes_in_silence(world, ovh, to):
    assert world.ok(MOVE, to=to, dry_run=True)["warnings"] == []


@pytest.mark.parametrize(("status", "body"), [(403, NOT_GRANTED), (404, {}), (503, ""), (200, [])])
def test_a_dry_run_warns_if_the_list_cannot_be_read(world, ovh, status, body):
    hide_the_list(ovh, status, body)

    result = world.ok(MOVE, to=TYPO, dry_run=True)

    assert result["plan"] == [f"Move {BLOCK} to {TYPO}."]
    assert (
        f"could not confirm that {TYPO} can take the IP: OVHcloud answered {status}" in result["warnings"][0]
    )


def test_while_a_move_is_in_flight_a_missing_destination_is_only_a_warning(world, ovh):
    ovh.start_task(BLOCK, ELSEWHERE)

    assert f"did you mean '{THERE}'" in world.ok(MOVE, to=TYPO, dry_run=True)["warnings"][0]


def test_a_dry_run_checks_the_next_hop_as_an_address(world, ovh):
    ovh.add_service("pcc-1", "dedicatedCloud", ["2001:DB8:0::1"])
    request = {**MOVE, "to": "pcc-1", "dry_run": True}

    assert world.ok(request, nexthop="2001:db8::0:1")["warnings"] == []
    assert "use one of 2001:db8::1" in world.run(request, nexthop="2001:db8::2")["error"]["message"]
    assert "leave this out" in world.run(request, to=THERE, nexthop="2001:db8::1")["error"]["message"]


def test_a_move_never_reads_the_list_unless_it_is_refused(world, ovh):
    world.ok(MOVE)
    assert [
        call for call in ovh.calls if call.request.method == "GET" and "/move" in call.request.url.path
    ] == []

    error = world.run(MOVE, to="ns3002.exmaple.net")["error"]
    assert (error["code"], "not a valid destination" in error["message"]) == ("InvalidRequest", True)
    assert f"did you mean '{ELSEWHERE}'" in error["hint"]

    hide_the_list(ovh)
    assert world.run(MOVE, to=TYPO)["error"]["code"] == "InvalidRequest"


@pytest.mark.parametrize(
    ("written", "service"),
    [(THERE.upper(), THERE), ("5F1E0C7A-9B3D-4E62-A8C0-4D7F1B6E9A23", PROJECT), ("hr-AB12-1", "hr-AB12-1")],
)
def test_a_service_is_the_same_however_it_is_spelled(world, ovh, written, service):
    ovh.add_service(service)
    older = world.start(MOVE, to=written)
    world.time.advance(1)

    assert world.ok(MOVE, to=service)["output"]["routed_to"] == service
    assert world.wait(older)["status"] == "SUCCEEDED"
    assert (world.ok(MOVE, to=written)["changed"], sent(ovh)) == (False, [service])
