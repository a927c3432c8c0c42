"""What falls due as people edit a cluster and days pass. Tests begin at noon on Monday 1 March."""

import pytest

from tests.support.clusters import (
    ALWAYS,
    APP,
    SLEPT,
    WAKE,
    WOKE,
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
)


@pytest.mark.parametrize(
    "edit", [{"awake": ALWAYS}, {"awake": ["Mon-Fri 08:00-23:00"]}, {"timezone": "America/New_York"}]
)
def test_an_edit_that_opens_the_calendar_wakes_at_the_next_sweep(world, edit):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)

    apply(world, tier, **edit)

    assert running(world) == set()
    assert sweep_at(world, at(1, "21:15")) == WOKE
    assert running(world) == APP


@pytest.mark.parametrize(
    "edit", [{"awake": ["Mon-Fri 08:00-11:00"]}, {"holidays": ["2027-03-02"]}, {"timezone": "Asia/Tokyo"}]
)
def test_an_edit_that_closes_the_calendar_stops_at_the_next_sweep_and_its_reversal_wakes(world, edit):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)
    sweep_at(world, at(2, "08:00"))
    world.time.advance_to(at(2, "12:05"))

    apply(world, tier, **edit)
    assert (sweep_at(world, at(2, "12:15")), running(world)) == (SLEPT, set())

    apply(world, tier)
    assert (sweep_at(world, at(2, "12:30")), running(world)) == (WOKE, APP)


@pytest.mark.parametrize("switch", ["schedule", "auto_wake"])
def test_a_switch_restored_after_opening_time_wakes_at_the_next_sweep(world, switch):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)
    apply(world, tier, **{switch: False})
    assert sweep_at(world, at(2, "08:00")) == []
    world.time.advance_to(at(2, "08:31"))

    output = apply(world, tier)["output"]

    assert output["next"]["action"] == "wake"
    assert output["next"]["at"] <= "2027-03-02T08:45:00Z" < output["next_stop"]["at"]
    assert (sweep_at(world, at(2, "08:45")), running(world)) == (WOKE, APP)


def test_turning_the_schedule_off_outranks_a_hold_that_has_not_been_served(world):
    tier = gcp_tier(world, "app", 1)
    asleep_since_monday(world, tier)
    world.clouds.gcp.machine("app-1").forbidden = True
    world.run(WAKE, until="23:00")
    world.clouds.gcp.machine("app-1").forbidden = False

    apply(world, tier, schedule=False)

    assert sweeps(world, 1, "21:15", "23:00") == []
    assert (running(world), get(world)["next"]) == (set(), None)


def test_without_auto_wake_open_hours_neither_start_nor_stop_anything(world):
    apply(world, gcp_tier(world, "app"), auto_wake=False)
    world.clouds.gcp.machine("app-1").forbidden = True
    assert sweep_at(world, at(1, "20:00")) == [("hibernate", "FAILED")]
    world.clouds.gcp.machine("app-1").forbidden = False

    assert sweeps(world, 2, "08:00", "12:00") == []
    assert running(world) == {"app-1"}


def test_a_tier_added_at_night_is_stopped_at_the_next_sweep(world):
    db, app = gcp_tier(world, "db"), gcp_tier(world, "app")
    asleep_since_monday(world, db)

    apply(world, db, app)

    assert (sweep_at(world, at(1, "21:15")), running(world)) == (SLEPT, set())
    assert sweep_at(world, at(1, "21:30")) == []


def test_an_edit_that_changes_neither_the_tiers_nor_what_is_wanted_makes_nothing_due(world):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)
    world.clouds.gcp.power("app-1", on=True)

    apply(world, tier, timeout="1h", awake=["Mon-Fri 07:00-20:00"])

    assert (sweep_at(world, at(1, "21:15")), running(world)) == ([], {"app-1"})


def test_a_machine_started_at_the_weekend_runs_until_closing_time(world):
    apply(world, gcp_tier(world, "app"))
    sweep_at(world, at(5, "22:00"))
    world.clouds.gcp.power("app-1", on=True)

    assert sweeps(world, 6, "08:00", "19:45", "20:00", "20:15") == ["20:00"]
    assert running(world) == set()


def test_opening_time_during_a_hold_finds_a_machine_that_was_relabelled(world):
    asleep_since_monday(world, gcp_tier(world, "app"))
    relabel(world, "app-2", {})
    world.ok(WAKE, until="3d")
    relabel(world, "app-2", {"group": "app"})

    assert sweeps(world, 2, "07:45", "08:00", "08:15", "20:00") == ["08:00"]
    assert running(world) == APP


def test_a_calendar_without_boundaries_is_still_served_every_24_hours(world):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)
    relabel(world, "app-2", {})
    apply(world, tier, awake=ALWAYS)
    sweep_at(world, at(1, "21:15"))
    relabel(world, "app-2", {"group": "app"})

    assert sweeps(world, 2, "08:00", "21:00") == []
    assert len(sweeps(world, 2, "21:15", "21:30", "21:45")) == 1
    assert running(world) == APP


@pytest.mark.parametrize("before", ["nothing", "no schedule", "a removed cluster"])
def test_the_first_night_is_free(world, before):
    tier = gcp_tier(world, "app")
    if before != "nothing":
        apply(world, tier, schedule=before != "no schedule")
        world.ok(WAKE)
    if before == "a removed cluster":
        remove(world)
    world.time.advance_to(at(1, "21:00"))

    assert apply(world, tier)["output"]["next_stop"]["at"] == "2027-03-02T20:00:00Z"

    assert sweeps(world, 1, "21:15", "23:45") == []
    assert running(world) == APP
    assert (sweep_at(world, at(2, "20:00")), running(world)) == (SLEPT, set())


def test_a_cluster_applied_on_a_saturday_sleeps_that_evening(world):
    world.time.advance_to(at(6, "10:00"))
    apply(world, gcp_tier(world, "app"))

    assert sweeps(world, 6, "10:15", "19:45", "20:00") == ["20:00"]
    assert running(world) == set()


def test_a_new_cluster_that_is_never_awake_is_not_stopped_at_once_but_is_within_a_day(world):
    apply(world, gcp_tier(world, "app"), awake=[])

    assert (sweep_at(world, at(1, "12:15")), running(world)) == ([], APP)
    assert (sweep_at(world, at(2, "12:15")), running(world)) == (SLEPT, set())


def test_a_manual_action_ends_the_free_night(world):
    world.time.advance_to(at(1, "21:00"))
    apply(world, gcp_tier(world, "app"))

    world.ok(WAKE, until="22:00")

    assert (sweep_at(world, at(1, "22:00")), running(world)) == (SLEPT, set())


@pytest.mark.parametrize("awake", [["Mon-Sun 00:00-23:59"], ["Mon 08:00-23:59", "Tue 00:00-06:00"]])
def test_a_window_that_ends_at_2359_touches_one_that_opens_at_midnight(world, awake):
    apply(world, gcp_tier(world, "app"), awake=awake)

    sweep_at(world, at(1, "23:59"))
    sweep_at(world, at(2, "00:00"))

    assert world.clouds.gcp.effects == []


def test_a_window_that_ends_at_2359_still_closes_if_none_opens_at_midnight(world):
    apply(world, gcp_tier(world, "app"), awake=["Mon-Fri 08:00-23:59"])

    assert (sweep_at(world, at(2, "00:00")), running(world)) == (SLEPT, set())


@pytest.mark.parametrize(("first_sweep", "left_on"), [("00:00", set()), ("00:15", set()), ("00:30", APP)])
def test_without_auto_wake_a_closing_time_is_served_for_30_minutes_after_it(world, first_sweep, left_on):
    apply(world, gcp_tier(world, "app"), awake=["Mon-Sun 00:00-23:59"], auto_wake=False)
    assert get(world)["next"]["action"] == "hibernate"

    sweep_at(world, at(2, first_sweep))

    assert running(world) == left_on


def test_a_wake_by_hand_just_after_a_brief_closing_lasts_until_the_next(world):
    apply(world, gcp_tier(world, "app"), awake=["Mon-Sun 00:00-23:59"], auto_wake=False)
    sweep_at(world, at(2, "00:00"))

    world.ok(WAKE)

    assert (sweeps(world, 2, "00:15", "12:00"), running(world)) == ([], APP)
    assert (sweep_at(world, at(3, "00:00")), running(world)) == (SLEPT, set())
