"""A manual action is a hold: when it ends, and what becomes of it when the action fails."""

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.support.clusters import (
    ALWAYS,
    APP,
    DB,
    HIBERNATE,
    SLEPT,
    WAKE,
    WOKE,
    advance_until,
    apply,
    asleep_since_monday,
    at,
    gcp_tier,
    get,
    relabel,
    remove,
    running,
    sweep_at,
    sweeps,
    warned,
)
from tests.support.one_tier import code


def about_the_hold(result):
    """The sentences of a result that mention a hold."""
    error = result["error"] or {}
    sentences = [*result["warnings"], error.get("message"), error.get("hint")]
    return " ".join(sentence for sentence in sentences if sentence and "hold" in sentence.lower())


def test_a_hold_without_until_ends_at_the_next_boundary(world):
    apply(world, gcp_tier(world, "app"))

    output = world.ok(HIBERNATE, by="release-team", note="Resizing the disks")["output"]

    assert output["until"] is None
    assert output["hold"] == {
        "action": "hibernate",
        "until": "2027-03-01T20:00:00Z",
        "by": "release-team",
        "note": "Resizing the disks",
    }
    assert (sweep_at(world, at(1, "12:15")), running(world)) == ([], set())
    assert (sweep_at(world, at(2, "08:00")), running(world)) == (WOKE, APP)
    assert get(world)["hold"] is None


@pytest.mark.parametrize(
    ("awake", "wakes_at"),
    [(["Mon-Fri 06:00-20:00"], "06:00"), (ALWAYS, "08:00"), (["Mon-Fri 19:00-12:00"], "08:00")],
)
def test_a_hibernate_ends_by_the_old_calendar_or_the_new_whichever_is_sooner(world, awake, wakes_at):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)
    world.ok(HIBERNATE)

    apply(world, tier, awake=awake)

    assert get(world)["hold"]["until"] == f"2027-03-02T{wakes_at}:00Z"
    assert sweeps(world, 2, "05:45", "06:00", "07:45", "08:00") == [wakes_at]
    assert running(world) == APP


@pytest.mark.parametrize(("closes", "sleeps_at"), [("18:00", "18:00"), ("22:00", "20:00")])
def test_a_wake_ends_by_the_old_calendar_or_the_new_whichever_is_sooner(world, closes, sleeps_at):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)
    world.time.advance_to(at(6, "10:00"))
    world.ok(WAKE)

    apply(world, tier, awake=[f"Mon-Fri 08:00-{closes}"])

    assert sweeps(world, 6, "17:45", "18:00", "19:45", "20:00") == [sleeps_at]
    assert running(world) == set()


def test_a_hold_with_until_outlasts_an_edit_of_the_calendar(world):
    tier = gcp_tier(world, "app")
    apply(world, tier)
    world.ok(HIBERNATE, until="2027-03-02T11:00")

    apply(world, tier, awake=ALWAYS)

    assert sweeps(world, 2, "08:00", "10:45", "11:00") == ["11:00"]
    assert running(world) == APP


def test_a_hold_that_no_boundary_will_end_says_so_and_ends_once_the_calendar_has_one(world):
    tier = gcp_tier(world, "app")
    apply(world, tier, awake=ALWAYS)

    assert world.ok(HIBERNATE)["output"]["hold"]["until"] is None
    sweep_at(world, at(3, "12:00"))
    assert running(world) == set()

    apply(world, tier)
    assert (sweep_at(world, at(4, "08:00")), running(world)) == (WOKE, APP)


@pytest.mark.parametrize("fields", [{"until": "3d"}, {}])
def test_a_wake_that_times_out_keeps_its_hold_and_the_sweep_keeps_trying(world, fields):
    asleep_since_monday(world, gcp_tier(world, "app"))
    world.clouds.gcp.inject(Fault("refuse", times=1000))

    result = world.run(WAKE, timeout="2m", **fields)
    world.clouds.gcp.faults.clear()

    assert (result["status"], get(world)["hold"]["action"]) == ("TIMED_OUT", "wake")
    assert about_the_hold(result)
    assert about_the_hold(world.alerts[-1]) == about_the_hold(result)
    assert (sweep_at(world, at(1, "21:15")), running(world)) == (WOKE, APP)
    assert sweep_at(world, at(2, "20:00")) == ([] if fields else SLEPT)


def test_a_wake_that_fails_on_its_connection_keeps_its_hold_too(world):
    asleep_since_monday(world, gcp_tier(world, "app"))
    connection = world.connections["gcp"].pop("default")

    result = world.run(WAKE, until="3d")
    world.connections["gcp"]["default"] = connection

    assert (result["status"], bool(about_the_hold(result))) == ("FAILED", True)
    assert (sweep_at(world, at(1, "21:15")), running(world)) == (WOKE, APP)


def test_a_hibernate_that_fails_on_its_connection_leaves_no_hold(world):
    apply(world, gcp_tier(world, "app"))
    connection = world.connections["gcp"].pop("default")

    result = world.run(HIBERNATE, until="3d")
    world.connections["gcp"]["default"] = connection

    assert (result["status"], get(world)["hold"]) == ("FAILED", None)


def test_a_wake_that_is_aborted_is_finished_by_the_sweep(world):
    asleep_since_monday(world, gcp_tier(world, "db"), gcp_tier(world, "app"))
    wake = world.start(WAKE, until="3d")
    advance_until(world, lambda: running(world))
    world.abort(wake)

    assert (sweep_at(world, at(1, "21:15")), running(world)) == (WOKE, DB | APP)


def test_a_hibernate_that_fails_half_way_keeps_its_hold_and_the_sweep_finishes_it(world):
    apply(world, gcp_tier(world, "db", 1, forbidden=True), gcp_tier(world, "app"))

    result = world.run(HIBERNATE, until="2027-03-10")
    world.clouds.gcp.machine("db-1").forbidden = False

    assert (code(result), get(world)["until"]) == ("AccessDenied", "2027-03-10T00:00:00Z")
    assert about_the_hold(result)
    assert (sweep_at(world, at(1, "12:15")), running(world)) == (SLEPT, set())


def refuse_hibernates(world, refusal):
    """Makes a hibernate of the app tier fail with that code before any write, and gives the cure."""
    gcp = world.clouds.gcp
    if refusal == "Conflict":
        gcp.machine("app-1").local_ssd = True
        return lambda: setattr(gcp.machine("app-1"), "local_ssd", False)
    if refusal == "NotFound":
        relabel(world, "app-1", {})
        return lambda: relabel(world, "app-1", {"group": "app"})
    if refusal == "TimedOut":
        gcp.inject(Fault("refuse", times=1000))
        return gcp.faults.clear
    gcp.state.denied.add("compute.instances.list")
    return gcp.state.denied.clear


@pytest.mark.parametrize("refusal", ["Conflict", "NotFound", "AccessDenied", "TimedOut"])
def test_a_hibernate_that_fails_before_its_first_write_leaves_no_hold(world, refusal):
    apply(world, gcp_tier(world, "app", 1))
    cure = refuse_hibernates(world, refusal)

    result = world.run(HIBERNATE, until="2027-03-10", timeout="1m")
    cure()

    assert (code(result), get(world)["hold"]) == (refusal, None)
    assert about_the_hold(result)
    assert about_the_hold(world.alerts[-1]) == about_the_hold(result)
    sweep_at(world, at(1, "12:15"))
    assert running(world) == {"app-1"}
    assert sweep_at(world, at(1, "20:00")) == SLEPT
    assert (sweep_at(world, at(2, "08:00")), running(world)) == (WOKE, {"app-1"})


def test_a_hibernate_that_fails_before_its_first_write_puts_the_earlier_hold_back(world):
    apply(world, gcp_tier(world, "app", 1))
    earlier = world.ok(WAKE, until="23:00", by="release-team")["output"]["hold"]
    cure = refuse_hibernates(world, "Conflict")

    world.run(HIBERNATE, until="2027-03-10")
    cure()

    assert get(world)["hold"] == earlier
    sweep_at(world, at(1, "20:00"))
    assert running(world) == {"app-1"}
    assert sweep_at(world, at(1, "23:00")) == SLEPT


@pytest.mark.parametrize("request_", [{**WAKE, "until": "30m"}, WAKE, HIBERNATE])
def test_replacing_a_hold_warns_of_its_end_and_who_set_it(world, request_):
    apply(world, gcp_tier(world, "app"))
    world.ok(WAKE, until="02:00", by="release-team")

    result = world.ok(request_, by="night-shift")

    assert "02:00" in warned(result)
    assert "release-team" in warned(result)
    assert result["output"]["hold"]["by"] == "night-shift"


def test_a_dry_run_names_the_hold_that_it_would_replace_and_keeps_it(world):
    apply(world, gcp_tier(world, "app"))
    hold = world.ok(WAKE, until="02:00", by="release-team")["output"]["hold"]

    result = world.ok(WAKE, until="30m", dry_run=True)

    assert "12:30" in " ".join(result["plan"])
    assert "02:00" in " ".join(result["plan"]) + warned(result)
    assert get(world)["hold"] == hold


def test_a_hold_that_has_ended_is_replaced_without_a_warning(world):
    apply(world, gcp_tier(world, "app"))
    world.ok(WAKE, until="30m", by="release-team")
    world.time.advance_to(at(1, "13:00"))

    assert world.ok(WAKE)["warnings"] == []


def test_a_name_that_is_applied_again_inherits_no_hold_last_action_or_counts(world):
    apply(world, gcp_tier(world, "app"))
    world.ok(HIBERNATE, until="2027-03-10")
    remove(world)

    applied = apply(world, gcp_tier(world, "db", 3))["output"]

    [listed] = world.ok(operation="cluster.list")["output"]["clusters"]
    for output in (applied, listed, get(world)):
        assert (output["hold"], output["until"], output["last_action"]) == (None, None, None)
        assert (output["state"], output["owed"], output["machines"]["total"]) == ("running", 0, 3)
    sweep_at(world, at(1, "12:15"))
    assert running(world) == {"db-1", "db-2", "db-3"}


def test_a_name_that_is_applied_again_is_not_kept_awake_by_the_old_hold(world):
    tier = gcp_tier(world, "app")
    apply(world, tier)
    world.ok(WAKE, until="2027-03-10")
    remove(world)

    apply(world, tier)

    assert (sweep_at(world, at(1, "20:00")), running(world)) == (SLEPT, set())
