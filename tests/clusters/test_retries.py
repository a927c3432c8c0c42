"""A failed action is tried until it works, and people hear of it once."""

import pytest

from tests.support.clusters import (
    APP,
    HIBERNATE,
    SLEPT,
    WAKE,
    WOKE,
    apply,
    asleep_since_monday,
    at,
    gcp_tier,
    running,
    sweep_at,
    sweeps,
)
from tests.support.one_tier import code

MORNING = [f"{hour:02}:{minute:02}" for hour in (8, 9, 10) for minute in (0, 15, 30, 45)]


def alerts(world):
    return [code(alert) for alert in world.alerts]


def cannot_start(world):
    """A sleeping cluster of one machine, whose start is denied."""
    asleep_since_monday(world, gcp_tier(world, "app", 1))
    machine = world.clouds.gcp.machine("app-1")
    machine.forbidden = True
    return machine


def test_a_failed_wake_is_tried_at_two_sweeps_and_then_hourly(world):
    cannot_start(world)

    assert sweeps(world, 2, *MORNING) == ["08:00", "08:15", "08:30", "09:30", "10:30"]


def test_a_shortage_of_capacity_gives_one_alert_and_one_notice_of_recovery(world):
    asleep_since_monday(world, gcp_tier(world, "app"), timeout="5m")
    world.clouds.gcp.state.capacity["n2-standard-4"] = 0
    world.announced.clear()

    assert sweeps(world, 2, *MORNING[:8]) == ["08:00", "08:15", "08:30", "09:30"]
    world.clouds.gcp.state.capacity.clear()
    assert sweeps(world, 2, *MORNING[8:], "11:30") == ["10:30"]

    assert running(world) == APP
    assert alerts(world) == ["TimedOut", None]
    assert [code(event) for event in world.announced] == ["TimedOut"] * 4 + [None]


def test_a_failed_hibernate_is_tried_through_the_night_but_not_in_the_morning(world):
    apply(world, gcp_tier(world, "app"))
    world.clouds.gcp.machine("app-1").forbidden = True

    tried = sweeps(world, 1, "20:00", "20:15", "20:30", "20:45", "21:30")
    assert tried == ["20:00", "20:15", "20:30", "21:30"]
    assert alerts(world) == ["AccessDenied"]

    assert (sweep_at(world, at(2, "08:00")), running(world)) == (WOKE, APP)
    assert sweep_at(world, at(2, "09:00")) == []


def test_a_wake_that_never_worked_is_given_up_at_closing_time_and_begun_afresh_in_the_morning(world):
    machine = cannot_start(world)
    sweeps(world, 2, "08:00", "08:15", "08:30")

    assert sweep_at(world, at(2, "20:00")) == SLEPT
    assert sweeps(world, 3, "08:00", "08:15") == ["08:00", "08:15"]
    machine.forbidden = False

    assert (sweep_at(world, at(3, "08:30")), running(world)) == (WOKE, {"app-1"})
    assert [alert for alert in alerts(world) if alert] == ["AccessDenied"] * 2


def test_a_different_error_alerts_again(world):
    machine = cannot_start(world)
    sweeps(world, 2, "08:00", "08:15")
    machine.forbidden = False
    world.clouds.gcp.state.projects.clear()

    sweeps(world, 2, "08:30", "09:30")

    assert alerts(world) == ["AccessDenied", "NotFound"]


def test_nights_that_go_well_alert_nobody(world):
    asleep_since_monday(world, gcp_tier(world, "app"))
    sweep_at(world, at(2, "08:00"))

    assert (world.alerts, len(world.announced)) == ([], 3)


def test_each_manual_failure_alerts(world):
    cannot_start(world)

    world.run(WAKE)
    world.run(WAKE)

    assert alerts(world) == ["AccessDenied"] * 2


@pytest.mark.parametrize("failures", [1, 3])
def test_a_scheduled_wake_that_is_run_again_by_hand_does_not_wait_for_its_turn(world, failures):
    machine = cannot_start(world)
    sweeps(world, 2, *MORNING[:failures])
    machine.forbidden = False

    result = world.ok(WAKE, scheduled_for="2027-03-02T08:00:00Z")

    assert (result["changed"], running(world)) == (True, {"app-1"})
    assert "skipped" not in result["output"]
    assert (result["output"]["hold"], alerts(world)) == (None, ["AccessDenied", None])


def test_a_scheduled_hibernate_that_is_run_again_by_hand_does_not_wait_either(world):
    apply(world, gcp_tier(world, "app", 1, forbidden=True))
    sweeps(world, 1, "20:00", "20:15", "20:30")
    world.clouds.gcp.machine("app-1").forbidden = False

    world.ok(HIBERNATE, scheduled_for="2027-03-01T20:00:00Z")

    assert running(world) == set()


def test_a_run_that_fails_before_it_reaches_a_cloud_counts_as_a_try(world):
    asleep_since_monday(world, gcp_tier(world, "app"))
    world.connections["gcp"].clear()

    assert sweeps(world, 2, *MORNING[:7]) == ["08:00", "08:15", "08:30", "09:30"]
    assert len(world.alerts) == 1


@pytest.mark.parametrize("timeout", [40, 50, 60, 70])
def test_a_timeout_gives_the_providers_reason_even_if_a_retry_was_due(world, timeout):
    apply(world, gcp_tier(world, "app", 1, status="TERMINATED", machine_type="a2-highgpu-1g"))
    world.clouds.gcp.state.capacity["a2-highgpu-1g"] = 0

    result = world.run(operation="cluster.wake", name="dev", timeout=timeout)

    assert "ZONE_RESOURCE_POOL_EXHAUSTED" in result["error"]["message"]
