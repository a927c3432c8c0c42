"""Two weeks of the deployed stack, driven only by the template's schedules.

Europe's clocks change on Sunday 28 March 2027, and Monday 29 March is Easter Monday. The expected hours are
written out below in UTC, without the calendar under test.
"""

import random
from datetime import UTC, datetime, timedelta

import pytest

from outwait_cli.engine import seams
from outwait_cli.engine.timekeeping import VirtualTime
from outwait_sandbox.clouds.catalog import Clouds
from outwait_sandbox.sandbox import Sandbox
from tests.support.limits import check_limits

START = datetime(2027, 3, 22, 12, tzinfo=UTC)
END = START + timedelta(days=14)
QUARTER = timedelta(minutes=15)


def march(day, hour):
    """Days and hours may run over: 32 March is 1 April."""
    return datetime(2027, 3, 1, tzinfo=UTC) + timedelta(days=day - 1, hours=hour)


def spans(days, opens, closes):
    return [(march(day, opens), march(day, closes)) for day in days]


PARIS = spans(range(22, 27), 7, 19) + spans([30, 31, 32, 33, 36], 6, 18)
PARIS_WITH_OVERTIME = [*PARIS, (march(27, 9), march(27, 22))]
LOS_ANGELES = [(START, march(22, 15)), *spans([22, 23, 24, 25, 26, 29, 30, 31, 32, 33, 36], 15, 27)]
# 22:00 to 06:00 in India, Sunday to Thursday.
NIGHT_SHIFT = [(START, march(22, 16.5)), *spans([22, 23, 24, 25, 28, 29, 30, 31, 32, 35], 16.5, 24.5)]

DELETED_AT = march(24, 23)
SHORTAGE = (march(31, 5), march(31, 6.75))

EXPECTED = {
    "paris-db": PARIS_WITH_OVERTIME,
    "paris-app": PARIS_WITH_OVERTIME,
    "paris-gpu": [
        (SHORTAGE[1], end) if start == march(31, 6) else (start, end) for start, end in PARIS_WITH_OVERTIME
    ],
    "paris-spare": [],
    "la-1": LOS_ANGELES,
    "la-deleted": [(start, min(end, DELETED_AT)) for start, end in LOS_ANGELES if start < DELETED_AT],
    "shift-1": NIGHT_SHIFT,
}
CLUSTERS = [
    {
        "name": "paris",
        "holidays": ["FR"],
        "tiers": [
            {"provider": "aws", "region": "eu-west-1", "tags": {"team": "paris"}},
            {"provider": "gcp", "project": "acme-dev", "labels": {"team": "paris"}},
        ],
    },
    {
        "name": "la",
        "timezone": "America/Los_Angeles",
        "tiers": [{"provider": "gcp", "project": "acme-dev", "labels": {"team": "la"}}],
    },
    {
        "name": "shift",
        "timezone": "Asia/Kolkata",
        "awake": ["Sun-Thu 22:00-06:00"],
        "tiers": [{"provider": "openstack", "tags": ["shift"], "mode": "shelve"}],
    },
]
# Every firing at these times is lost, so the change comes a quarter of an hour late.
LOST = {march(23, 7), march(25, 19), march(30, 15)}
# Last night's hibernate, delivered the next morning.
LATE = {march(23, 19): march(24, 8)}


@pytest.mark.large
def test_every_machine_keeps_its_hours_for_a_fortnight():
    time = VirtualTime(START)
    clouds = Clouds(time)
    clouds.aws.add_machine("paris-db", labels={"team": "paris"})
    clouds.gcp.add_machine("paris-app", labels={"team": "paris"})
    clouds.gcp.add_machine("paris-gpu", labels={"team": "paris"}, machine_type="a2-highgpu-1g")
    clouds.gcp.add_machine("paris-spare", labels={"team": "paris"}, status="TERMINATED")
    clouds.gcp.add_machine("la-1", labels={"team": "la"})
    clouds.gcp.add_machine("la-deleted", labels={"team": "la"})
    clouds.openstack.add_server("shift-1", tags=["shift"])
    seen_on = {name: set() for name in EXPECTED}

    with Sandbox(time, clouds, {"TimeZone": "Europe/Paris"}) as sandbox:
        backend = sandbox.backend
        for cluster in CLUSTERS:
            assert backend.wait(backend.start({"operation": "cluster.apply", "cluster": cluster}))["changed"]
        happenings = {
            DELETED_AT: lambda: clouds.gcp.delete_machine("la-deleted"),
            march(27, 9): lambda: backend.start(
                {"operation": "cluster.wake", "name": "paris", "until": "23:00"}
            ),
            SHORTAGE[0]: lambda: clouds.gcp.state.capacity.update({"a2-highgpu-1g": 0}),
            SHORTAGE[1]: clouds.gcp.state.capacity.clear,
        }
        deliveries = unreliable(sandbox.firings_until(END))
        for quarter in quarters(START + QUARTER, END):
            time.advance_to(quarter)
            happenings.get(quarter, lambda: None)()
            for firing in deliveries.get(quarter, ()):
                sandbox.fire(firing)
            time.advance_to(quarter + timedelta(minutes=10))
            active = {
                server.name
                for server in clouds.openstack.current().servers.values()
                if server.status == "ACTIVE"
            }
            for name in clouds.aws.running() | clouds.gcp.running() | active:
                seen_on[name].add(quarter)
        check_limits(seams.executions(sandbox.engine).values())
        unsuccessful = {
            e["name"]: e["error"]
            for e in seams.executions(sandbox.engine).values()
            if e["status"] != "SUCCEEDED"
        }

    for name, awake in EXPECTED.items():
        late = [(start + QUARTER * (start in LOST), end + QUARTER * (end in LOST)) for start, end in awake]
        expected = {q for start, end in late for q in quarters(max(start, START + QUARTER), min(end, END))}
        assert sorted(seen_on[name] ^ expected) == [], name
    assert unsuccessful == {"paris-wake-20270331T0600Z-try1": "TimedOut"}


def quarters(start, end):
    return [start + QUARTER * number for number in range((end - start) // QUARTER)]


def unreliable(firings):
    """Firings by their time of delivery: some lost, one late, and one in twenty doubled."""
    chance = random.Random(1)
    deliveries = {}
    for firing in firings:
        late = firing.schedule.logical_id == "NightlyHibernate" and LATE.get(firing.at)
        if firing.at not in LOST:
            deliveries.setdefault(late or firing.at, []).extend(
                [firing] * (2 if chance.random() < 0.05 else 1)
            )
    return deliveries
