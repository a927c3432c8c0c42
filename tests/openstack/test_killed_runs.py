"""`outwait run --local` is killed after a real server accepts its write, and before it hears the answer."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from outwait_sandbox.clouds.server import serve
from tests.openstack.labs import RealLab

pytestmark = pytest.mark.real_openstack

OUTWAIT = Path(sys.executable).with_name("outwait")


@pytest.fixture
def lab(real_servers):
    with RealLab(real_servers) as lab:
        yield lab


class Command:
    """Runs requests through a proxy in front of Nova and Octavia, which can kill the run."""

    def __init__(self, servers, folder):
        self.servers, self.folder = servers, folder
        self.accepted, self.victim = [], None

    def forward(self, request):
        origin = self.servers.origins["octavia" if "/lbaas/" in request.url.path else "nova"]
        url = origin + request.url.raw_path.decode()
        response = httpx.request(
            request.method, url, headers=request.headers, content=request.content, timeout=60
        )
        if request.method != "GET" and response.is_success:
            self.accepted.append(request.method)
            if self.victim:
                self.victim.kill()
                self.victim.wait()
        return response

    def start(self, request):
        (self.folder / "request.json").write_text(json.dumps(request))
        options = ["--local", "--connections", "connections.json", "--state-dir", "state", "--json"]
        return subprocess.Popen(
            [OUTWAIT, "run", "request.json", *options], cwd=self.folder, stdout=subprocess.PIPE
        )

    def run(self, **request):
        with self.start(request) as process:
            result = json.loads(process.stdout.read())
        assert (process.returncode, result["status"]) == (0, "SUCCEEDED"), result
        return result

    def kill_then_rerun(self, **request):
        self.accepted.clear()
        with self.start(request) as self.victim:
            self.victim.stdout.read()
        assert self.victim.returncode == -9
        self.victim = None
        result = self.run(**request)
        assert len(self.accepted) == 1
        return result


@pytest.fixture
def new_command(real_servers, tmp_path_factory):
    """Each has its own records, as a killed run's lease would hold up the next write for three minutes."""
    with ExitStack() as stack:

        def make():
            command = Command(real_servers, tmp_path_factory.mktemp("run"))
            proxy = stack.enter_context(serve(command.forward))
            overrides = {
                "compute_endpoint_override": f"{proxy}/v2.1",
                "load_balancer_endpoint_override": proxy,
            }
            connections = {"openstack": {"default": real_servers.connection | overrides}}
            (command.folder / "connections.json").write_text(json.dumps(connections))
            return command

        yield make


def test_an_interface_is_attached_and_detached_once(lab, new_command):
    server = lab.add_server()
    attached = new_command().kill_then_rerun(
        operation="openstack.interface.attach", instance_id=server, network_id=lab.add_network()
    )
    [port] = [interface["port_id"] for interface in lab.interfaces(server)]
    assert attached["output"]["port_id"] == port
    new_command().kill_then_rerun(operation="openstack.interface.detach", instance_id=server, port_id=port)
    assert lab.interfaces(server) == []


def test_a_listener_is_created_updated_and_deleted_once(lab, new_command):
    balancer = lab.add_balancer()
    created = new_command().kill_then_rerun(
        operation="openstack.listener.create", loadbalancer_id=balancer, protocol="HTTP", protocol_port=80
    )
    listener = created["output"]["listener_id"]
    new_command().kill_then_rerun(operation="openstack.listener.update", listener_id=listener, name="new")
    shown = [(each["id"], each["name"], each["provisioning_status"]) for each in lab.listeners(balancer)]
    assert shown == [(listener, "new", "ACTIVE")]
    new_command().kill_then_rerun(operation="openstack.listener.delete", listener_id=listener)
    assert (lab.listeners(balancer), lab.balancer_status(balancer)) == ([], "ACTIVE")


def test_a_server_is_shelved_once(lab, new_command):
    server, command = lab.add_server(tags=["killed"]), new_command()
    tiers = [{"provider": "openstack", "tags": ["killed"], "mode": "shelve"}]
    command.run(operation="cluster.apply", cluster={"name": "dev", "timezone": "UTC", "tiers": tiers})
    command.kill_then_rerun(operation="cluster.hibernate", name="dev")
    assert lab.server(server)["status"] == "SHELVED_OFFLOADED"
