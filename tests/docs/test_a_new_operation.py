"""The example of docs/adding-an-operation.md."""

import json
import runpy

import httpx
import pytest

from outwait import registry
from outwait_cli.stack_files import STACK_ROOT
from outwait_sandbox.clouds.faults import Fault

REQUEST = {"operation": "ovh.ip.describe", "ip": "192.0.2.8/29", "description": "front door"}


@pytest.fixture
def ovh(world, monkeypatch):
    example = runpy.run_path(str(STACK_ROOT / "docs/examples/describe_ip.py"))["DescribeIp"]
    load, cloud = registry.load, world.clouds.ovh
    monkeypatch.setitem(registry.OPERATIONS, REQUEST["operation"], "example")
    monkeypatch.setattr(registry, "load", lambda where: example if where == "example" else load(where))
    route = cloud.route

    def with_descriptions(request):
        if request.method != "PUT":
            return route(request)
        cloud.state.ips[REQUEST["ip"]].description = json.loads(request.content)["description"]
        cloud.log_effect(REQUEST["ip"], "describe")
        return httpx.Response(200, text="null")

    cloud.route = with_descriptions
    cloud.seed()
    return cloud


@pytest.mark.parametrize(
    "faults", [[], [Fault("lose_reply", on="PUT")], [Fault("delay", on="PUT", seconds=25)]]
)
def test_it_writes_once(world, ovh, faults):
    ovh.inject(*faults)

    assert world.ok(REQUEST, dry_run=True)["plan"] == ["Describe 192.0.2.8/29 as front door."]
    assert [world.ok(REQUEST)["changed"] for _ in range(2)] == [True, False]
    assert (ovh.state.ips[REQUEST["ip"]].description, len(ovh.effects)) == ("front door", 1)
