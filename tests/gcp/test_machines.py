import pytest

from outwait_sandbox.clouds.faults import Fault
from outwait_sandbox.clouds.gcp import batch
from tests.support import discovery
from tests.support.one_tier import code, stragglers

OFF = ["TERMINATED", "STOPPED", "SUSPENDED"]
NEITHER = [
    *("PENDING", "PROVISIONING", "STAGING", "PENDING_STOP", "STOPPING", "DEPROVISIONING", "SUSPENDING"),
    *("REPAIRING", "INVENTED_NEXT_YEAR"),
]


def test_an_infra_id_takes_unlabelled_machines_by_their_name(dev):
    dev.add("dev-bootstrap", "devil", "old-dev-1", labels={})
    dev.add("dev-router", labels={}, zone="us-east1-b")
    dev.add("dev-elsewhere", labels={}, project="acme-prod")
    dev.apply(infra_id="dev")
    dev.ok("hibernate")
    assert dev.cloud.running() == {"devil", "old-dev-1", "dev-elsewhere"}


def test_present_is_left_to_googles_own_filter(dev):
    dev.add("empty", labels={"env": "dev", "sleeps": ""})
    dev.add("filled", labels={"env": "dev", "sleeps": "nightly"})
    dev.add("unmarked")
    dev.add("prod", labels={"env": "prod", "sleeps": ""})
    applied = dev.apply(labels={"env": "dev", "sleeps": {"present": True}})
    assert "env=dev sleeps=*" in applied["output"]["matches"][0]["tier"]
    dev.ok("hibernate")
    assert dev.cloud.running() == {"unmarked", "prod"}
    for call in dev.calls("aggregated"):
        assert call.request.url.params["filter"] == '(labels.env = "dev") (labels.sleeps:*)'
        assert ("unmarked" in call.response.text, "prod" in call.response.text) == (False, False)


def test_a_machine_abandoned_from_its_group_gets_advice_that_works(dev):
    [machine] = dev.add("a", managed_group="pool", abandoned=True)
    dev.apply()
    error = dev.run("hibernate")["error"]
    assert (error["code"], "remove its created-by metadata" in error["message"]) == ("Conflict", True)
    machine.managed_group = None
    dev.ok("hibernate")
    assert dev.cloud.running() == set()


def test_a_mistyped_project_is_not_found(dev):
    dev.add("a")
    dev.apply(project="acme-dve")
    assert code(dev.run("hibernate")) == "NotFound"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"labels": {}}, "labels"),
        ({"labels": {"env": 'x") OR (name:*'}}, "labels"),
        ({"labels": {"Env": "dev"}}, "labels"),
        ({"labels": {"env": ""}}, "labels"),
        ({"labels": {"env": "*"}}, "labels"),
        ({"labels": {"env": {"present": False}}}, "{present: true}"),
        ({"labels": {"env:* OR name": {"present": True}}}, "labels"),
        ({"infra_id": "dev.*"}, "infra_id"),
        ({"project": "acme/../other"}, "project"),
    ],
)
def test_a_bad_selector_reaches_no_filter(dev, fields, named):
    result = dev.apply(**fields)
    assert (code(result), dev.cloud.calls) == ("InvalidRequest", [])
    assert named in result["error"]["message"]


def test_every_status_is_known_and_a_new_one_is_neither_up_nor_down(dev):
    published = discovery.document()["schemas"]["Instance"]["properties"]["status"]["enum"]
    assert set(published) < {"RUNNING", *OFF, *NEITHER}
    for status in ("RUNNING", *OFF, *NEITHER):
        dev.add(status.lower().replace("_", "-"), status=status)
    dev.apply()
    assert dev.ok("get")["output"]["machines"] == {"total": 13, "running": 1, "stopped": 3, "other": 9}
    for verb, fields in (("wake", {"all": True}), ("hibernate", {})):
        result = dev.run(verb, timeout="90s", **fields)
        assert result["status"] == "TIMED_OUT"
        assert {each["status"] for each in stragglers(result).values()} == set(NEITHER)
    assert set(dev.writes("start")) == {"terminated", "stopped", "suspended"}
    assert set(dev.writes("stop")) == {"running", "terminated", "stopped", "suspended"}


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ({"local_ssd": True}, "discard_local_ssd"),
        ({"managed_group": "pool"}, "group pool, which would recreate it (select the group with `kind: mig`"),
        ({"managed_group": "gke-search-system-1a2b3c4d-grp"}, "`kind: gke`"),
        ({"customer_supplied_key": True}, "customer-supplied key"),
    ],
)
def test_a_machine_that_a_stop_would_harm_is_reported_before_any_is_stopped(dev, trouble, said):
    dev.add("plain")
    dev.add("delicate", **trouble)
    dev.apply()
    result = dev.run("hibernate")
    assert (code(result), dev.cloud.effects) == ("Conflict", [])
    assert "delicate" in result["error"]["message"]
    assert said in result["error"]["message"]


def test_requests_match_the_discovery_document(dev):
    dev.add_many(20)
    dev.add("scratch", local_ssd=True, spot=True)
    dev.add("paused", status="SUSPENDED")
    dev.add("over-quota", status="TERMINATED", operation_error="QUOTA_EXCEEDED")
    dev.cloud.state.page_size = 10
    dev.apply(discard_local_ssd=True)
    dev.ok("hibernate")
    result = dev.run("wake", all=True)
    assert code(result) == "ProviderFailed"
    assert "QUOTA_EXCEEDED" in stragglers(result)["over-quota"]["reason"]
    assert [effect.resource for effect in dev.cloud.effects if "discarded" in effect.detail] == ["scratch"]
    assert discovery.check_calls(dev.cloud) == {
        *(f"compute.instances.{method}" for method in ("aggregatedList", "stop", "start", "resume")),
        "compute.zoneOperations.get",
    }


@pytest.mark.parametrize("partial_lists", [True, False])
def test_an_unreachable_zone_is_never_success(dev, partial_lists):
    dev.add("near")
    dev.add("far", zone="europe-west1-d")
    dev.apply()
    dev.cloud.state.unreachable_zones, dev.cloud.state.partial_lists = ["europe-west1-d"], partial_lists
    result = dev.run("hibernate", timeout="70s")
    assert result["status"] == "TIMED_OUT"
    assert dev.cloud.running() == ({"far"} if partial_lists else {"near", "far"})
    dev.cloud.state.unreachable_zones = []
    dev.ok("hibernate")
    assert dev.writes("stop") == {"near": 1, "far": 1}


@pytest.mark.parametrize(
    "page",
    [
        {"unreachables": ["zones/europe-west1-b"]},
        {"warning": {"code": "PARTIAL_SUCCESS"}},
        {"items": {"zones/europe-west1-b": {"warning": {"code": "LIST_OVERHEAD_QUOTA_EXCEED"}}}},
    ],
)
def test_an_incomplete_list_drops_no_owed_machine(dev, page):
    dev.add("a")
    dev.apply()
    dev.ok("hibernate")
    dev.cloud.inject(Fault("answer", "aggregated", status=200, body=page))
    assert dev.ok("wake")["warnings"] == []
    assert dev.cloud.running() == {"a"}


@pytest.mark.large
def test_a_thousand_stops_take_four_calls(dev):
    dev.add_many(1000)
    dev.apply()
    dev.ok("hibernate")
    assert (len(dev.calls("/batch/")), dev.calls("/stop"), dev.cloud.running()) == (4, [], set())


def test_the_rate_limit_is_waited_out(dev):
    dev.add_many(50)
    dev.cloud.state.calls_per_minute = 30
    dev.apply()
    dev.ok("hibernate")
    assert [len(batch.unpack(call.request)) for call in dev.calls("/batch/")] == [50, 20]
    assert dev.cloud.running() == set()


@pytest.mark.parametrize(
    "fault",
    [
        Fault("lose_reply", "/batch/"),
        Fault("delay", "/batch/", seconds=30),
        Fault("answer", "/batch/", status=200, body="<html></html>"),
        Fault("answer", "/batch/", status=404, times=99),
        Fault("answer", "node-0003/stop", status=503),
        Fault("answer", "node-0003/stop", status=401),
        Fault("answer", "node-0003/stop", status=404, body={"error": {"message": "not found"}}),
        Fault(
            "answer",
            "node-0003/stop",
            status=403,
            body={"error": {"details": [{"reason": "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED"}]}},
        ),
    ],
    ids=lambda fault: f"{fault.kind} {fault.on} {fault.status}",
)
def test_a_troubled_batch_stops_each_machine_once(dev, fault):
    dev.add_many(20)
    dev.apply()
    times = fault.times
    dev.cloud.inject(fault)
    assert dev.ok("hibernate")["elapsed_seconds"] < 120
    assert fault.times < times
    assert (len(dev.cloud.state.operations), dev.cloud.running()) == (20, set())


def test_a_missing_permission_is_named(dev):
    dev.add("a", status="TERMINATED", ignores_writes=True)
    dev.cloud.state.denied = {"compute.zoneOperations.get"}
    dev.apply()
    result = dev.run("wake")
    assert code(result) == "AccessDenied"
    assert "compute.zoneOperations.get" in result["error"]["message"]
