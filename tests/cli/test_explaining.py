"""What people read when they ask why their environment is off."""

import re
import sys
from dataclasses import replace

import pytest

from outwait_cli.rendering.results import show_result
from outwait_cli.rendering.words import with_local_times
from outwait_sandbox.clouds.faults import Fault
from tests.support.clusters import at

APP = {"provider": "gcp", "project": "acme-dev", "labels": {"app": "shop"}}
WORKERS = {"provider": "aws", "kind": "asg", "region": "eu-west-1", "names": ["shop-workers"]}
SHOP = {"name": "shop", "timezone": "UTC", "holidays": ["FR"], "tiers": [APP, WORKERS]}
JARGON = re.compile("straggler|owed|boundary|stand until|debt", re.IGNORECASE)


@pytest.fixture
def asleep(outwait, stack):
    outwait("cluster", "apply", "-", stdin=SHOP)
    stack.time.advance_to(at(1, "20:00"))
    assert outwait("sweep").status == 0
    stack.time.advance_to(at(2, "08:00"))
    return stack


@pytest.fixture
def denied(asleep):
    """Google refuses every start, and still answers lists."""
    body = {"error": {"code": 403, "message": "Required 'compute.instances.start' permission"}}
    asleep.clouds.gcp.inject(Fault("answer", "^POST .*(start|batch)", times=100, status=403, body=body))
    return asleep


def rows(ran):
    return [" ".join(line.split()) for line in ran.out.splitlines()]


def test_get_leads_with_the_failure_its_cause_and_the_next_try(outwait, denied):
    swept = outwait("sweep")
    assert (swept.status, rows(swept)[1].split()[0]) == (1, "AccessDenied")
    ran = outwait("cluster", "get", "shop")
    headline, cause, advice, retry, *rest = rows(ran)
    assert (ran.status, headline) == (0, "✗ shop wake failed Tue 02 Mar 08:00 UTC")
    assert re.match("AccessDenied .*compute.instances.start", cause)
    assert advice.startswith("what to do")
    assert retry == "next try Tue 02 Mar 08:15 UTC (try 2)"
    assert {"awake Mon-Fri 08:00-20:00 (UTC)", "holidays FR"} <= set(rest)
    assert rest[-3::2] == ["2 machines stopped", "1 group stopped"]


def test_list_marks_the_cluster_that_failed_and_says_why(outwait, denied):
    outwait("sweep")
    ran = outwait("cluster", "list")
    assert rows(ran)[1] == "shop hibernated 0/3 ✗ wake failed; next try Tue 02 Mar 08:15 UTC"
    assert (ran.status, "compute.instances.start" in ran.out) == (0, True)


def test_a_failure_gets_no_tick_and_no_jargon_and_fits_80_columns(outwait, denied, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "80")
    shown = [outwait("sweep"), outwait("cluster", "get", "shop"), outwait("cluster", "list")]
    shown.append(outwait("run", "-", stdin={"operation": "cluster.list"}))
    shown.append(outwait("executions", outwait("executions", "--json").lines[3]["name"]))
    for ran in shown:
        assert "AccessDenied" in ran.out
        assert ("✓" in ran.out, JARGON.findall(ran.out)) == (False, [])
        assert max(map(len, ran.out.splitlines())) <= 80


def test_the_tick_comes_back_with_the_cluster(outwait, denied):
    outwait("sweep")
    denied.time.advance_to(at(2, "08:15"))
    outwait("sweep")
    assert rows(outwait("cluster", "get", "shop"))[0] == "✗ shop wake failed Tue 02 Mar 08:15 UTC (try 2)"
    denied.clouds.gcp.faults.clear()
    denied.time.advance_to(at(2, "08:30"))
    assert "began Tue 02 Mar 08:30 UTC (awake hours begin; try 3)" in rows(outwait("sweep"))
    assert outwait("cluster", "get", "shop").out.startswith("✓")
    assert "✗" not in outwait("cluster", "list").out


def test_a_hold_names_who_set_it_and_why(outwait, stack, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ops")
    outwait("cluster", "apply", "-", stdin=SHOP)
    outwait("cluster", "hibernate", "shop", "--until", "3d", "--note", "frozen for the audit")
    for ran in (outwait("cluster", "get", "shop"), outwait("cluster", "list")):
        assert {"held asleep until Thu 04 Mar 12:00 UTC, by ops", "note frozen for the audit"} <= set(
            rows(ran)
        )


def test_times_in_plans_and_warnings_are_local_like_the_rest(outwait, stack):
    outwait("cluster", "apply", "-", stdin=SHOP)
    outwait("cluster", "wake", "shop", "--until", "02:00", "--note", "ticket 2027-99-99T00:00:00Z")
    ran = outwait("cluster", "wake", "shop", "--until", "30m", "--dry-run")
    plan, warning = (row for row in rows(ran) if row.startswith(("plan", "warning")))
    assert "Mon 01 Mar 12:30 UTC" in plan
    assert ("Tue 02 Mar 02:00 UTC" in warning, "2027-99-99T00:00:00Z" in warning) == (True, True)


def test_a_caller_with_a_very_long_name_or_none_is_not_refused(outwait, stack):
    outwait("cluster", "apply", "-", stdin=SHOP)
    for caller, by in (("x" * 300 + "/ops", "x" * 196 + "/ops"), (None, None)):
        stack.backend = replace(stack.backend, caller=lambda caller=caller: caller)
        assert outwait("cluster", "wake", "shop", "--json").lines[0]["output"]["hold"]["by"] == by


def test_what_the_last_wake_left_behind_is_named(outwait, asleep):
    asleep.clouds.gcp.delete_machine("shop-app-2")
    outwait("sweep")
    for ran in (outwait("cluster", "get", "shop"), outwait("cluster", "list")):
        assert any(row.startswith("warning") and "shop-app-2" in row for row in rows(ran))


def test_a_scheduled_run_that_was_not_due_says_so(outwait, asleep):
    late = {"operation": "cluster.hibernate", "name": "shop", "scheduled_for": "2027-03-01T20:00:00Z"}
    asleep.time.advance(60)
    name = "shop-hibernate-20270301T2000Z-late"
    reason = asleep.wait(asleep.backend.start(late, name))["output"]["skipped"]
    ran = outwait("executions", name)
    assert (ran.status, "SKIPPED" in rows(ran)[0], "✓" in ran.out) == (0, True, False)
    assert ran.out.count(with_local_times(reason)) == 1
    statuses = [row.split()[1] for row in rows(outwait("executions")) if row.startswith("shop-")]
    assert statuses == ["SKIPPED", "SUCCEEDED"]


def test_apply_counts_groups_as_groups_and_says_what_sleep_does_to_them(outwait, stack):
    shop = {**SHOP, "tiers": [{"together": [APP, WORKERS]}]}
    effect = outwait("cluster", "apply", "-", "--json", stdin=shop).lines[0]["output"]["matches"][1]["effect"]
    shown = rows(outwait("cluster", "apply", "-", stdin=shop))
    assert {"2 machines: shop-app-1, shop-app-2", "1 group: shop-workers", effect} <= set(shown)
    assert [row[:6] for row in shown if row.startswith("tier")] == ["tier 1", "tier 1"]
    alone = outwait("cluster", "apply", "-", stdin={**SHOP, "tiers": [WORKERS]})
    assert "state running (1 group running)" in rows(alone)


@pytest.mark.parametrize("operation", ["get", "apply", "wake", "list"])
def test_results_of_a_first_release_stack_are_shown(outwait, capsys, operation):
    cluster = {
        "name": "shop",
        "state": "mixed",
        "machines": {"total": 2, "running": 1, "stopped": 1, "other": 0},
        "owed": 1,
        "stragglers": [{"name": "db-1", "status": "TERMINATED", "reason": "no capacity"}],
        "until": "2027-03-02T23:00:00Z",
        "last_action": {"action": "wake", "at": "2027-03-02T08:00:00Z", "reason": "awake hours begin"},
        "next": {"action": "hibernate", "at": "2027-03-02T23:00:00Z", "reason": "the override ends"},
    }
    matches = [{"tier": "gcp acme-dev, app=shop", "machines": 2, "machine_ids": ["p/z/db-1", "p/z/db-2"]}]
    output, expected = {
        "get": (cluster, "not ready db-1: TERMINATED; no capacity"),
        "wake": (cluster, "last wake Tue 02 Mar 08:00 UTC (awake hours begin)"),
        "apply": (cluster | {"matches": matches, "changes": [], "next_stop": None}, "2 machines: db-1, db-2"),
        "list": ({"clusters": [cluster], "next_token": None}, "held until Tue 02 Mar 23:00 UTC"),
    }[operation]
    result = {"operation": f"cluster.{operation}", "resource": "cluster/shop", "status": "SUCCEEDED"}
    result |= {"changed": False, "warnings": [], "error": None, "execution": "arn", "polls": 0}
    show_result(result | {"output": output})
    out = capsys.readouterr().out
    assert expected in [" ".join(line.split()) for line in out.splitlines()]
    assert ("✓" in out) == (operation in ("apply", "wake"))
