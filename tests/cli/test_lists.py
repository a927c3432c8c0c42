"""A long list of requests runs a bounded number at a time."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from outwait_cli.engine import seams

GET = {"operation": "ovh.ip.get", "ip": "198.51.100.7"}
MOVE = {"operation": "ovh.ip.move", "ip": "192.0.2.8/29", "to": "ns3001.example.net"}
LIST = {"operation": "cluster.list"}


@pytest.fixture
def running_at_each_start(stack):
    counts, call = [], stack.backend.call

    def counting(action, **parameters):
        reply = call(action, **parameters)
        if action == "StartExecution":
            counts.append(sum(each["status"] == "RUNNING" for each in stack.executions().values()))
        return reply

    stack.backend = replace(stack.backend, call=counting)
    return counts


@pytest.mark.large
@pytest.mark.parametrize(("options", "most"), [([], 50), (["--at-once", 3], 3)])
def test_no_more_than_the_stated_number_run_at_once(outwait, running_at_each_start, options, most):
    requests = [GET, LIST] * 30
    ran = outwait("run", "-", "--json", *options, stdin=requests)
    assert [result["operation"] for result in ran.lines] == [request["operation"] for request in requests]
    assert (ran.status, max(running_at_each_start)) == (0, most)


@pytest.mark.large
def test_slow_requests_at_the_top_do_not_hold_up_the_rest(outwait, stack):
    stack.clouds.ovh.state.script.seconds = 120
    assert outwait("run", "-", "--at-once", 12, stdin=[MOVE] * 11 + [LIST] * 5).status == 0
    executions = list(stack.executions().values())
    assert max(each["stopDate"] for each in executions[11:]) < executions[0]["stopDate"]


def test_an_interruption_says_how_many_were_never_started(outwait, stack):
    def interrupt():
        raise KeyboardInterrupt

    stack.backend = replace(stack.backend, pause=interrupt)
    ran = outwait("run", "-", "--at-once", 2, stdin=[GET] * 5)
    assert (ran.status, len(stack.executions()), ran.err.count("outwait executions")) == (130, 2, 2)
    assert "Not started: the last 3 requests" in ran.err


@pytest.mark.parametrize("mode", ["--local", "--sandbox"])
def test_an_embedded_engine_keeps_no_history_of_what_has_ended(outwait, monkeypatch, mode):
    kept, forget = [], seams.forget
    monkeypatch.setattr(seams, "forget", lambda host: (kept.append(seams.executions(host)), forget(host)))
    assert outwait("run", "-", mode, stdin=[LIST] * 3).status == 0
    assert kept == [{}]


@pytest.mark.large
@pytest.mark.parametrize("mode", ["--local", "--sandbox"])
def test_five_thousand_requests_finish_in_under_300_mb(outwait, save, mode):
    # A small parent reports the peak, since a child of pytest would inherit pytest's own.
    measuring = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = ["-m", "outwait_cli", "run", save("many.json", json.dumps([LIST] * 5000)), mode, "--json"]
    out = subprocess.check_output([sys.executable, "-c", measuring, sys.executable, *command], text=True)
    *results, peak = out.splitlines()
    megabytes = int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
    assert (len(results), megabytes < 300) == (5000, True)
