"""--local as its own process, against simulators over real HTTP on loopback."""

import io
import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, redirect_stdout
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import boto3
import pytest

from outwait.lifecycle.record import Record
from outwait.storage.sqlite import SqliteStore
from outwait_cli.documents.reference import example_request
from outwait_cli.engine.timekeeping import RealTime
from outwait_cli.main import execute
from outwait_sandbox.clouds.catalog import Clouds
from outwait_sandbox.clouds.server import serve

MOVE = example_request("ovh.ip.move")
SHOP = {"name": "shop", "tiers": [{"provider": "gcp", "project": "acme-dev", "labels": {"app": "shop"}}]}
LOCAL = ("--local", "--connections", "connections.yaml", "--json")


class SkippingTime(RealTime):
    """The real clock, but each wait is skipped, so that a dead run's lease expires without a real wait."""

    skipped = timedelta()

    def now(self):
        return datetime.now(UTC) + self.skipped

    def sleep(self, seconds):
        self.skipped += timedelta(seconds=seconds)

    def halt(self):
        """It serves several commands, and none leaves an execution running."""


@pytest.fixture
def clouds(monkeypatch):
    """Commands in this process share the clouds' clock."""
    time = SkippingTime()
    monkeypatch.setattr("outwait_cli.backends.local.RealTime", lambda: time)
    monkeypatch.setattr("outwait.runtime.SystemClock", lambda: time)
    clouds = Clouds(time)
    clouds.seed()
    clouds.ovh.state.script.seconds = clouds.gcp.state.stop_seconds = 0
    return clouds


@pytest.fixture
def serving(save):
    @contextmanager
    def serving(cloud, after_each_call=lambda: None):
        def answer(request):
            response = cloud.handle(request)
            after_each_call()
            return response

        with serve(answer) as origin:
            save("connections.yaml", {cloud.provider: {"default": cloud.connection(origin)}})
            yield

    return serving


@pytest.fixture
def served_sandbox(outwait, monkeypatch, save):
    """`outwait sandbox serve` in a thread, on a clock that skips waits. Gives its connections."""
    time, is_serving, interrupted = SkippingTime(), threading.Event(), threading.Event()
    for clock in (
        "outwait_cli.backends.local.RealTime",
        "outwait.runtime.SystemClock",
        "outwait.clock.SystemClock",
    ):
        monkeypatch.setattr(clock, lambda: time)

    def until_interrupted():
        is_serving.set()
        return interrupted

    monkeypatch.setattr("outwait_cli.commands.sandbox.threading", SimpleNamespace(Event=until_interrupted))
    server = threading.Thread(target=execute, args=[["sandbox", "serve", "--json"]])
    with redirect_stdout(io.StringIO()) as printed:
        server.start()
        assert is_serving.wait(timeout=60)
    save("connections.yaml", printed.getvalue())
    yield json.loads(printed.getvalue())
    interrupted.set()
    server.join()


def spawn(*arguments, python=()):
    command = [sys.executable, *python, "-m", "outwait_cli", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    ("provider", "request_", "writes"),
    [("ovh", MOVE, 1), ("gcp", {"operation": "cluster.hibernate", "name": "shop"}, 2)],
)
def test_killed_after_the_write_a_rerun_finishes_without_another(
    outwait, clouds, serving, save, provider, request_, writes
):
    cloud, process = getattr(clouds, provider), None

    def kill_once_written():
        if process and cloud.effects:
            process.kill()

    with serving(cloud, kill_once_written):
        if provider == "gcp":
            outwait("cluster", "apply", "-", *LOCAL, stdin=SHOP)
        process = spawn("run", save("request.yaml", request_), *LOCAL)
        process.communicate(timeout=60)
        assert process.returncode == -signal.SIGKILL
        assert outwait("run", "request.yaml", *LOCAL).status == 0
        assert len(cloud.effects) == writes
        if provider == "ovh":
            assert cloud.routed_to(MOVE["ip"]) == MOVE["to"]
        else:
            assert not {"shop-app-1", "shop-app-2"} & cloud.running()
            outwait("cluster", "wake", "shop", *LOCAL)
            assert {"shop-app-1", "shop-app-2"} <= cloud.running()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_frees_the_lease(outwait, clouds, serving, save, tmp_path, stop):
    clouds.ovh.state.script.seconds = 600
    with serving(clouds.ovh):
        process = spawn("run", save("move.yaml", MOVE), *LOCAL)
        assert any("waiting for" in line for line in process.stderr)
        process.send_signal(stop)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out, "Traceback" in err) == (130, "", False)
    record = Record.load(SqliteStore(tmp_path / "state"), f"ovh/ip/{MOVE['ip']}")
    assert record.attempts
    assert record.holder(datetime.now(UTC)) is None


def test_a_served_sandbox_answers_a_local_run_that_loads_only_what_it_needs(outwait, save):
    server = spawn("sandbox", "serve", "--json")
    try:
        save("connections.yaml", server.stdout.readline())
        run = spawn(
            "run", save("get.yaml", example_request("ovh.ip.get")), *LOCAL, python=["-X", "importtime"]
        )
        out, err = run.communicate(timeout=60)
    finally:
        server.terminate()
        server.communicate(timeout=60)
    assert (run.returncode, server.returncode) == (0, 0)
    assert json.loads(out)["output"]["routed_to"] == "ns3000.example.net"
    loaded = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "outwait.providers.ovh.client" in loaded
    unneeded = ("boto", "rich", "holidays", "google", "outwait_sandbox", "outwait.providers.openstack")
    unneeded += ("outwait.runbooks.definition", "outwait_cli.rendering.savings", "asyncio")
    unneeded += ("outwait.lifecycle.step_item", "outwait_cli.commands.cluster")
    assert [name for name in loaded if name.startswith(unneeded)] == []


@pytest.mark.large
def test_a_group_goes_to_zero_and_back_against_a_served_sandbox(outwait, served_sandbox):
    tier = {"provider": "aws", "kind": "asg", "region": "eu-west-1", "names": ["shop-workers"]}
    endpoint = served_sandbox["aws"]["default"]["endpoints"]["autoscaling"]
    client = boto3.Session().client("autoscaling", "eu-west-1", endpoint_url=endpoint)

    def sizes():
        (group,) = client.describe_auto_scaling_groups(AutoScalingGroupNames=tier["names"])[
            "AutoScalingGroups"
        ]
        in_service = [each for each in group["Instances"] if each["LifecycleState"] == "InService"]
        return group["MinSize"], group["DesiredCapacity"], len(in_service), group["MaxSize"]

    assert outwait("cluster", "apply", "-", *LOCAL, stdin={"name": "shop", "tiers": [tier]}).status == 0
    assert sizes() == (2, 3, 3, 6)
    assert outwait("cluster", "hibernate", "shop", *LOCAL).status == 0
    assert sizes()[:3] == (0, 0, 0)
    assert outwait("cluster", "wake", "shop", *LOCAL).status == 0
    assert sizes() == (2, 3, 3, 6)


@pytest.mark.large
def test_a_reader_that_leaves_early_causes_no_error(outwait):
    process = spawn("operations")
    process.stdout.close()
    assert (process.stderr.read(), process.wait(timeout=60)) == ("", 0)
    process.stderr.close()


@pytest.mark.large
def test_ctrl_c_ends_the_command_while_a_provider_is_not_answering(outwait, clouds, serving, save, tmp_path):
    """The server answers only once the command has exited."""
    is_stuck, has_exited = threading.Event(), threading.Event()

    def hang_after_a_write():
        if clouds.gcp.effects:
            is_stuck.set()
            has_exited.wait()

    with serving(clouds.gcp, hang_after_a_write):
        outwait("cluster", "apply", "-", *LOCAL, stdin=SHOP)
        process = spawn("cluster", "hibernate", "shop", *LOCAL, "--verbose")
        try:
            assert is_stuck.wait(timeout=60)
            process.send_signal(signal.SIGINT)
            _, err = process.communicate(timeout=60)
        finally:
            has_exited.set()
        # Had it waited for the call to time out, the handler would have logged a retry.
        assert (process.returncode, "Waiting" in err, "Traceback" in err) == (130, False, False)
        assert (
            Record.load(SqliteStore(tmp_path / "state"), "cluster/shop").holder(clouds.gcp.clock.now())
            is None
        )
        assert outwait("cluster", "hibernate", "shop", *LOCAL).status == 0
    assert len(clouds.gcp.effects) == 2


def damage(records):
    """The first page, which holds the header and the schema, stays whole."""
    whole = records.read_bytes()
    with records.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * (len(whole) - 4096))
        # This is the change counter. Another value makes open connections read the file again.
        file.seek(24)
        file.write(b"\x7f")


@pytest.mark.parametrize("command", [("cluster", "list"), ("sweep",)])
def test_damaged_records_are_refused_by_their_files_name(outwait, tmp_path, command):
    assert outwait("cluster", "list", "--local").status == 0
    damage(records := tmp_path / "state" / "records.sqlite3")
    ran = outwait(*command, "--local")
    assert (ran.status, f"The records in {records} cannot be used" in ran.err) == (2, True)


def test_records_that_are_damaged_in_mid_run_fail_it_without_retries(outwait, clouds, serving, tmp_path):
    records = tmp_path / "state" / "records.sqlite3"
    with serving(clouds.ovh, lambda: damage(records)):
        (result,) = outwait("run", "-", *LOCAL, stdin=MOVE).lines
    assert str(records) in result["error"]["message"]
    assert (result["polls"], clouds.ovh.effects) == (0, [])
