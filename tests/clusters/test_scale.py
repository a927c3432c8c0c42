"""The largest supported sizes fit AWS's limits. The world checks payloads, items and histories."""

import hashlib
from collections import Counter

import pytest

from outwait.machines import MOST_MACHINES
from outwait_cli.engine import seams
from tests.support.clusters import (
    HIBERNATE,
    SLEPT,
    WAKE,
    WOKE,
    add_tier,
    apply,
    at,
    gcp_tier,
    remove,
    sweep_at,
    warned,
)


def large_tier(world, label, size):
    gcp = world.clouds.gcp
    gcp.state.calls_per_minute = 100_000
    for number in range(size):
        # Random suffixes, as real names have, are what compression cannot remove.
        suffix = hashlib.sha256(f"{label}{number}".encode()).hexdigest()[:10]
        gcp.add_machine(f"dev-x7k2p-worker-europe-west1-b-{suffix}", labels={"group": label})
    return gcp_tier(world, label, 0)


@pytest.mark.large
def test_the_largest_cluster_sleeps_and_wakes_and_one_more_machine_is_refused(world):
    gcp = world.clouds.gcp
    apply(world, large_tier(world, "app", MOST_MACHINES))

    world.ok(HIBERNATE)
    assert gcp.running() == set()
    world.ok(WAKE)

    assert len(gcp.running()) == MOST_MACHINES
    assert len(gcp.effects) == 2 * MOST_MACHINES

    gcp.add_machine("one-too-many", labels={"group": "app"})
    assert "more than 5,000 machines" in world.run(HIBERNATE)["error"]["message"]
    assert len(gcp.effects) == 2 * MOST_MACHINES


@pytest.mark.large
def test_the_largest_record_fits_an_item(world):
    """Servers and their tasks have random ids, and a wake straight after a hibernate keeps both attempts."""
    nova = world.clouds.openstack
    apply(world, add_tier(nova, "web", [f"web-{number}" for number in range(MOST_MACHINES)]))

    world.ok(HIBERNATE)
    world.ok(WAKE)

    assert len(nova.effects) == 2 * MOST_MACHINES


@pytest.mark.large
def test_the_largest_cluster_may_be_spread_over_tiers_of_one_kind_and_the_limit_covers_them_all(world):
    """Each tier's members must be remembered, since a later tier could select them too."""
    nova = world.clouds.openstack
    size = MOST_MACHINES // 5
    tiers = [add_tier(nova, label, [f"{label}-{number}" for number in range(size)]) for label in "abcde"]
    apply(world, *tiers)

    assert world.ok(HIBERNATE)["output"]["owed"] == MOST_MACHINES
    assert world.ok(WAKE)["output"]["machines"]["running"] == MOST_MACHINES
    assert len(nova.effects) == 2 * MOST_MACHINES

    add_tier(nova, "c", ["one-too-many"])
    assert "more than 5,000" in world.run(HIBERNATE)["error"]["message"]
    assert len(nova.effects) == 2 * MOST_MACHINES


@pytest.mark.large
def test_the_largest_cluster_is_renamed_in_its_sleep(world):
    gcp = world.clouds.gcp
    tier = large_tier(world, "app", MOST_MACHINES)
    apply(world, tier)
    assert sweep_at(world, at(1, "20:00")) == SLEPT

    assert apply(world, tier, name="shop")["output"]["owed"] == MOST_MACHINES
    remove(world)

    assert sweep_at(world, at(2, "08:00")) == WOKE
    assert (len(gcp.running()), len(gcp.effects)) == (MOST_MACHINES, 2 * MOST_MACHINES)


@pytest.mark.large
def test_the_largest_cluster_is_given_as_many_other_members_in_its_sleep(world):
    """Its record then names the members that it left behind as well as those that it stops."""
    nova = world.clouds.openstack
    old, new = (add_tier(nova, label, [f"{label}-{n}" for n in range(MOST_MACHINES)]) for label in "ab")
    apply(world, old)
    world.ok(HIBERNATE)
    world.time.advance(3600)

    assert "and 4,980 more" in warned(apply(world, new))
    world.ok(HIBERNATE)
    world.ok(WAKE)

    assert len(nova.effects) == 3 * MOST_MACHINES


def add_clusters(world, count):
    """Copies of one stored definition, which is quicker than an apply for each."""
    apply(world, gcp_tier(world, "team-0", 1), name="team-0")
    body = world.store.get("definition/team-0").body
    for number in range(1, count):
        gcp_tier(world, f"team-{number}", 1)
        world.store.swap(f"definition/team-{number}", 0, body.replace("team-0", f"team-{number}"))
    world.clouds.gcp.state.calls_per_minute = 100_000
    world.time.advance_to(at(1, "20:00"))


@pytest.mark.large
def test_a_thousand_clusters_due_together_are_started_at_a_pace_and_all_sleep(world):
    add_clusters(world, 1000)
    world.clouds.gcp.state.stop_seconds = 0

    swept = world.backend.sweep()
    world.time.advance(600)

    operations = list(map(world.executions().get, swept.executions))
    assert (swept.problem, len(swept.executions)) == (None, 1000)
    assert {operation["status"] for operation in operations} == {"SUCCEEDED"}
    assert max(Counter(operation["startDate"][:19] for operation in operations).values()) <= 150
    assert world.clouds.gcp.running() == set()


@pytest.mark.large
def test_a_hundred_clusters_finish_where_only_ten_functions_may_run_at_once(world):
    add_clusters(world, 100)
    counts = Counter()

    def with_a_limit(function, event):
        if counts["running"] == 10:
            counts["throttled"] += 1
            raise seams.task_failure("Lambda.TooManyRequestsException")
        counts["running"] += 1
        try:
            world.time.sleep(3)
            return world.run_function(function, event)
        finally:
            counts["running"] -= 1

    world.engine.run_function = with_a_limit

    assert [result["status"] for result in world.sweep()] == ["SUCCEEDED"] * 100
    assert counts["throttled"] > 100
    assert world.clouds.gcp.running() == set()
