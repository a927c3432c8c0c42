"""What people did with the first release. tape.py records each of these with that release's own code.

A change here needs a new recording, and may use only what the release's test support had.
"""

from outwait_sandbox.clouds.faults import Fault
from tests.support.clusters import add_tier, apply, at, sweep_at

# All but app-spare, which somebody had stopped before the cluster was applied.
IN_USE = {"db-1", "app-1", "app-2", "web-1", "web-2"}
TIERS = [
    {"provider": "openstack", "tags": ["db"]},
    {"provider": "aws", "region": "eu-west-1", "tags": {"group": "app"}},
    {"provider": "gcp", "project": "acme-dev", "labels": {"group": "web"}},
]


def applied(world):
    """On Monday at noon, with the usual office hours."""
    clouds = world.clouds
    add_tier(clouds.openstack, "db", ["db-1"])
    add_tier(clouds.aws, "app", ["app-1", "app-2", "app-spare"])
    add_tier(clouds.gcp, "web", ["web-1", "web-2"])
    clouds.aws.power("app-spare", on=False)
    # So that a run is caught with one of a tier's machines done and the other not.
    slow = clouds.gcp.machine("web-2")
    slow.stop_seconds = slow.start_seconds = 70
    apply(world, *TIERS, name="shop")


def asleep(world):
    applied(world)
    assert sweep_at(world, at(1, "20:00")) == [("hibernate", "SUCCEEDED")]


def slept_on_schedule(world):
    asleep(world)
    assert sweep_at(world, at(2, "08:00")) == [("wake", "SUCCEEDED")]


def slept_by_hand_with_replies_lost(world):
    applied(world)
    for operation in ("cluster.hibernate", "cluster.wake"):
        world.clouds.openstack.inject(Fault("lose_reply", on="POST .*/action"))
        world.clouds.gcp.inject(Fault("delay", on="POST .*(batch|/stop|/start)", seconds=20))
        world.ok(operation=operation, name="shop")
        world.time.advance(3600)


def held_asleep_until_thursday(world):
    applied(world)
    world.ok(operation="cluster.hibernate", name="shop", until="2027-03-04T10:00:00Z")


def held_awake_until_wednesday(world):
    asleep(world)
    world.ok(operation="cluster.wake", name="shop", until="2027-03-03T22:00:00Z")


def gave_up_waking(world):
    asleep(world)
    world.clouds.aws.machine("app-2").forbidden = True
    tries = [sweep_at(world, at(2, clock)) for clock in ("08:00", "08:15", "08:30", "08:45")]
    assert tries == [[("wake", "FAILED")]] * 3 + [[]]


def removed_while_asleep(world):
    asleep(world)
    world.ok(operation="cluster.remove", name="shop")


STORIES = (
    applied,
    asleep,
    slept_on_schedule,
    slept_by_hand_with_replies_lost,
    held_asleep_until_thursday,
    held_awake_until_wednesday,
    gave_up_waking,
    removed_while_asleep,
)
