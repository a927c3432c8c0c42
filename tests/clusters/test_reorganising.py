"""Renames, splits, merges and mistakes in selectors, while the members are asleep."""

import pytest

from tests.support.clusters import (
    ALWAYS,
    APP,
    DB,
    HIBERNATE,
    SLEPT,
    WAKE,
    WOKE,
    add_tier,
    apply,
    asleep_since_monday,
    at,
    gcp_tier,
    get,
    group_tier,
    relabel,
    remove,
    running,
    sizes,
    sweep_at,
    warned,
)

SKIPPED = {"group": "app", "outwait-skip": "true"}


@pytest.mark.parametrize("remove_first", [True, False])
def test_a_renamed_cluster_wakes_its_machines_and_groups(world, remove_first):
    tiers = gcp_tier(world, "app", 3), group_tier(world)
    world.clouds.gcp.power("app-3", on=False)
    asleep_since_monday(world, *tiers)

    if remove_first:
        remove(world)
    apply(world, *tiers, name="shop")
    remove(world)

    assert get(world, "shop")["owed"] == 3
    assert sweep_at(world, at(2, "08:00")) == WOKE
    assert (running(world), sizes(world), get(world, "shop")["owed"]) == (APP, (2, 6, 3), 0)


@pytest.mark.parametrize("provider", ["aws", "openstack"])
def test_a_rename_works_on_every_cloud(world, provider):
    cloud = getattr(world.clouds, provider)
    tier = add_tier(cloud, "app", ["app-1"])
    asleep_since_monday(world, tier)

    apply(world, tier, name="shop")
    remove(world)

    assert sweep_at(world, at(2, "08:00")) == WOKE
    assert [effect.action for effect in cloud.effects] == ["stop", "start"]


def test_a_cluster_renamed_after_opening_time_wakes_at_the_next_sweep(world):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)
    remove(world)
    world.time.advance_to(at(2, "10:05"))

    apply(world, tier, name="shop")

    assert (sweep_at(world, at(2, "10:15")), running(world)) == (WOKE, APP)


def test_a_renamed_cluster_names_a_machine_that_is_deleted_before_its_first_wake(world):
    tiers = gcp_tier(world, "db", 1), gcp_tier(world, "app")
    asleep_since_monday(world, *tiers)
    apply(world, *tiers, name="shop")
    remove(world)

    world.clouds.gcp.delete_machine("db-1")

    assert "db-1" in warned(world.ok(WAKE, name="shop"))
    assert running(world) == APP


def test_a_hibernate_under_the_new_name_keeps_the_sizes_saved_under_the_old(world):
    tier = group_tier(world)
    asleep_since_monday(world, tier)
    apply(world, tier, name="shop")
    remove(world)

    world.ok(HIBERNATE, name="shop")
    world.ok(WAKE, name="shop")

    assert sizes(world) == (2, 6, 3)


def test_a_tier_that_moves_to_another_cluster_is_woken_by_that_cluster(world):
    db, app = gcp_tier(world, "db"), gcp_tier(world, "app")
    asleep_since_monday(world, db, app)

    assert "db-1" in warned(apply(world, app))
    apply(world, db, name="data", awake=["Mon-Fri 07:00-21:00"])
    sweep_at(world, at(1, "21:15"))

    assert (sweep_at(world, at(2, "07:00")), running(world)) == (WOKE, DB)
    world.time.advance_to(at(2, "08:00"))
    [wake] = world.sweep()
    assert (wake["warnings"], running(world)) == ([], DB | APP)


def test_a_tier_that_moves_to_a_cluster_which_is_awake_wakes_at_the_next_sweep(world):
    db, app, workers = gcp_tier(world, "db"), gcp_tier(world, "app"), group_tier(world)
    apply(world, db, name="data", awake=ALWAYS)
    sweep_at(world, at(1, "12:15"))
    asleep_since_monday(world, workers, app)

    apply(world, app)
    apply(world, db, workers, name="data", awake=ALWAYS)
    sweep_at(world, at(1, "21:15"))

    assert (running(world), sizes(world)) == (DB, (2, 6, 3))


def test_merged_clusters_wake_as_one(world):
    app, workers = gcp_tier(world, "app"), group_tier(world)
    apply(world, workers, name="batch")
    apply(world, app)
    assert sweep_at(world, at(1, "20:00")) == SLEPT * 2

    apply(world, app, workers)
    remove(world, "batch")

    assert sweep_at(world, at(2, "08:00")) == WOKE
    assert (running(world), sizes(world)) == (APP, (2, 6, 3))


def test_another_selector_and_another_connection_find_the_same_debts(world):
    by_name = group_tier(world, tags={"app": "shop"})
    app = gcp_tier(world, "app")
    asleep_since_monday(world, app, by_name)
    for provider in ("gcp", "aws"):
        world.connections[provider]["renamed"] = world.connections[provider].pop("default")
    by_tag = {"provider": "aws", "kind": "asg", "region": "eu-west-1", "tags": {"app": "shop"}}

    assert apply(world, by_tag, app, connection="renamed")["warnings"] == []

    assert sweep_at(world, at(2, "08:00")) == WOKE
    assert (running(world), sizes(world)) == (APP, (2, 6, 3))


def test_a_member_of_two_clusters_follows_whichever_acted_last(world):
    tier = gcp_tier(world, "app")
    apply(world, tier)
    apply(world, tier, name="other")

    world.ok(HIBERNATE)
    world.ok(HIBERNATE, name="other")
    world.ok(WAKE, name="other")
    assert running(world) == APP

    world.clouds.gcp.power("app-1", on=False)
    world.ok(WAKE)
    assert running(world) == {"app-2"}


@pytest.mark.parametrize(
    "mistake", [{"labels": {"group": "typo"}}, {"exclude": ["app-1", "app-2"]}], ids=["labels", "exclude"]
)
def test_machines_that_a_wrong_selector_drops_are_named_and_wake_once_it_is_reverted(world, mistake):
    tier = gcp_tier(world, "app")
    asleep_since_monday(world, tier)

    applied = apply(world, {**tier, **mistake})
    world.time.advance_to(at(2, "08:00"))
    [wake] = world.sweep()

    assert all(name in warned(result) for name in APP for result in (applied, wake))
    assert running(world) == set()
    apply(world, tier)
    assert (sweep_at(world, at(2, "08:15")), running(world)) == (WOKE, APP)


@pytest.mark.parametrize("labels", [SKIPPED, {}], ids=["skipped", "relabelled"])
def test_a_machine_whose_labels_hide_it_is_named_and_wakes_once_they_are_reverted(world, labels):
    asleep_since_monday(world, gcp_tier(world, "app"))
    relabel(world, "app-2", labels)

    assert "app-2" in warned(world.ok(WAKE))
    assert running(world) == {"app-1"}

    world.ok(HIBERNATE)
    relabel(world, "app-2", {"group": "app"})
    assert (sweep_at(world, at(2, "08:00")), running(world)) == (WOKE, APP)


def test_a_wake_that_fails_in_a_later_tier_still_names_what_it_left_behind(world):
    asleep_since_monday(world, gcp_tier(world, "db"), gcp_tier(world, "app", 1))
    relabel(world, "db-2", {})
    world.clouds.gcp.machine("app-1").forbidden = True

    assert "db-2" in warned(world.run(WAKE))


def test_a_group_that_is_dropped_keeps_its_sizes_until_it_is_selected_again(world):
    app, workers = gcp_tier(world, "app"), group_tier(world)
    asleep_since_monday(world, app, workers)

    assert "workers" in warned(apply(world, app))
    sweep_at(world, at(2, "08:00"))
    sweep_at(world, at(2, "20:00"))
    sweep_at(world, at(3, "08:00"))
    assert sizes(world) == (0, 0, 0)

    apply(world, app, workers)
    assert (sweep_at(world, at(3, "08:15")), sizes(world)) == (WOKE, (2, 6, 3))


def test_a_dry_run_of_an_apply_names_what_it_would_leave_behind(world):
    db, app = gcp_tier(world, "db"), gcp_tier(world, "app")
    asleep_since_monday(world, db, app)
    cluster = {"name": "dev", "timezone": "UTC", "tiers": [app]}

    warning = warned(world.ok(operation="cluster.apply", cluster=cluster, dry_run=True))

    assert ("db-1" in warning, "app-1" in warning) == (True, False)


def test_a_removal_names_what_it_leaves_asleep(world):
    asleep_since_monday(world, gcp_tier(world, "app"), group_tier(world))

    warning = warned(remove(world))

    assert all(name in warning for name in (*APP, "workers"))


def test_nothing_is_left_behind_by_a_cluster_that_is_awake(world):
    db, app = gcp_tier(world, "db"), gcp_tier(world, "app")
    asleep_since_monday(world, db, app)
    sweep_at(world, at(2, "08:00"))

    assert (apply(world, app)["warnings"], remove(world)["warnings"]) == ([], [])


def test_a_deleted_group_is_named_and_the_rest_wake(world):
    asleep_since_monday(world, group_tier(world), gcp_tier(world, "app"))
    world.clouds.aws.delete_group("workers")

    assert "workers" in warned(world.ok(WAKE))
    assert running(world) == APP
