"""What holds on Compute Engine and on EC2 alike."""

import subprocess
import sys
from datetime import timedelta

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.support.one_tier import LABELS, TIERS, OneTier, code, stragglers

LIST = "aggregated|DescribeInstances"
STOP = "/stop|StopInstances"
OWNER = {"gcp": "kubernetes-io-cluster-{}", "aws": "kubernetes.io/cluster/{}"}


@pytest.fixture(params=TIERS)
def dev(request, world):
    return OneTier(world, request.param)


def owned_by(dev, infra_id):
    return {OWNER[dev.cloud.provider].format(infra_id): "owned"}


def test_only_selected_machines_sleep_and_only_those_stopped_wake(dev):
    dev.cloud.state.page_size = 2
    dev.add("a", "b", "c")
    dev.add("spare", status=dev.cloud.off)
    dev.add("prod", labels={"env": "prod"})
    dev.add("skipped", labels={**LABELS, "outwait-skip": ""})
    dev.apply()
    assert dev.ok("hibernate")["output"]["machines"] == {"total": 4, "running": 0, "stopped": 4, "other": 0}
    assert dev.cloud.running() == {"prod", "skipped"}
    dev.ok("wake")
    assert dev.cloud.running() == {"a", "b", "c", "prod", "skipped"}
    assert dev.writes("stop") == dev.writes("start") == {"a": 1, "b": 1, "c": 1}


def test_infra_ids_that_share_a_prefix_touch_only_their_own(dev):
    dev.add("dev-master", "bastion", labels=owned_by(dev, "dev"))
    dev.add("dev-2-master", labels=owned_by(dev, "dev-2"))
    dev.apply(infra_id="dev")
    dev.ok("hibernate")
    assert dev.cloud.running() == {"dev-2-master"}


def test_a_selector_that_matches_nothing_is_not_found(dev):
    dev.add("a")
    assert dev.apply(infra_id="mistyped")["warnings"]
    assert code(dev.run("hibernate")) == code(dev.run("wake")) == "NotFound"


def test_a_type_without_capacity_is_named_and_retried_while_the_others_start(dev):
    dev.add("a", "b", status=dev.cloud.off)
    dev.add("gpu-1", "gpu-2", status=dev.cloud.off, machine_type="g5.xlarge")
    dev.cloud.state.capacity["g5.xlarge"] = 1
    dev.apply()
    result = dev.run("wake", timeout="2m")
    [(name, straggler)] = stragglers(result).items()
    assert result["status"] == "TIMED_OUT"
    assert "EXHAUSTED" in straggler["reason"] or "InsufficientInstanceCapacity" in straggler["reason"]
    assert dev.cloud.running() == {"a", "b", "gpu-1", "gpu-2"} - {name}

    waking = dev.world.start(operation="cluster.wake", name="dev", all=True)
    for _ in range(3):
        dev.world.time.pause()
    dev.cloud.state.capacity.clear()
    assert dev.world.wait(waking)["status"] == "SUCCEEDED"
    assert dev.writes("start") == {"a": 1, "b": 1, "gpu-1": 1, "gpu-2": 1}


@pytest.mark.parametrize("trouble", ["fails_to_start", "ignores_writes"])
def test_a_start_that_is_accepted_and_does_nothing_is_not_success(dev, trouble):
    dev.add("good", status=dev.cloud.off)
    dev.add("bad", status=dev.cloud.off, **{trouble: True})
    dev.apply()
    result = dev.run("wake", timeout="100s")
    # Only EC2 says why an instance fell back, which makes waiting pointless.
    status = "FAILED" if (dev.cloud.provider, trouble) == ("aws", "fails_to_start") else "TIMED_OUT"
    assert (result["status"], list(stragglers(result))) == (status, ["bad"])
    assert dev.cloud.running() == {"good"}


def test_a_forbidden_machine_holds_up_no_other(dev):
    dev.add_many(20)
    dev.add("guarded", forbidden=True)
    dev.apply()
    result = dev.run("hibernate")
    assert (code(result), list(stragglers(result))) == ("AccessDenied", ["guarded"])
    assert dev.cloud.running() == {"guarded"}


def test_a_deleted_machine_is_reported_and_fails_no_wake(dev):
    dev.add("kept", "vanished")
    dev.apply()
    dev.ok("hibernate")
    dev.cloud.delete_machine("vanished")
    [warning] = dev.ok("wake")["warnings"]
    assert "vanished" in warning
    assert dev.cloud.running() == {"kept"}


def test_a_young_openshift_cluster_is_spared_by_the_schedule_and_warned_of_by_hand(dev):
    dev.add("dev-master", labels=owned_by(dev, "dev"), created_at=dev.world.time.now() - timedelta(hours=1))
    dev.apply(infra_id="dev")
    dev.world.time.advance(timedelta(hours=8, minutes=1).total_seconds())
    assert (dev.world.sweep(), dev.cloud.running()) == ([], {"dev-master"})
    assert "25 hours" in dev.ok("hibernate")["warnings"][0]
    assert dev.cloud.running() == set()


def test_an_old_cluster_stays_old_after_a_start_or_a_new_machine(dev):
    dev.add("dev-master", labels=owned_by(dev, "dev"), status=dev.cloud.off)
    dev.add("dev-worker", labels=owned_by(dev, "dev"), created_at=dev.world.time.now())
    dev.apply(infra_id="dev")
    dev.ok("wake")
    assert dev.ok("hibernate")["warnings"] == []


def test_odd_replies_to_a_list_are_never_believed(dev):
    dev.add("a")
    dev.apply()
    for status, body in (
        (502, "<html>Bad gateway"),
        (200, "<html><p>Log in</p></html>"),
        (200, ""),
        (200, {}),
    ):
        dev.cloud.inject(Fault("answer", LIST, status=status, body=body))
    dev.ok("hibernate")
    assert dev.cloud.running() == set()


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "lose_reply"},
        {"kind": "refuse"},
        {"kind": "delay", "seconds": 20},
        {"kind": "answer", "status": 200, "body": "<html></html>"},
        {"kind": "answer_after", "status": 500},
    ],
    ids=lambda fault: fault["kind"],
)
def test_a_troubled_stop_happens_once(dev, fault):
    dev.add("a")
    dev.apply()
    dev.cloud.inject(Fault(on=STOP, **fault))
    dev.ok("hibernate")
    assert (dev.writes("stop"), dev.cloud.running()) == ({"a": 1}, set())


def test_reading_a_tier_imports_no_sdk():
    program = (
        "import sys, outwait.providers.aws.tier, outwait.providers.gcp.tier;"
        "print([name for name in ('botocore', 'google.auth') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
