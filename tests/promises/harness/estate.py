"""The members that people's clusters are made of, their selectors, and the clouds as a story finds them."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

from tests.promises.harness.calendars import Plan
from tests.promises.harness.rig import Rig
from tests.promises.harness.staging import Stage, hurry
from tests.support.clusters import at

GROUP = "group workers"
SIZES = (2, 6, 3)
ZERO = (0, 0, 0)
# It is off on purpose from the start.
SPARE = "machine spare"

_LABELLED = {"db": ["db-1"], "app": ["app-1", "app-2", "spare"], "web": ["web-1"]}


def _labelled(label, **more):
    return {"provider": "gcp", "project": "acme-dev", "labels": {"group": label}, **more}


# By the name that a plan gives it: a selector, and the members that it selects.
TIERS = {
    "db": (_labelled("db"), {"machine db-1"}),
    "app": (_labelled("app"), {"machine app-1", "machine app-2", SPARE}),
    "most of app": (_labelled("app", exclude=["app-2"]), {"machine app-1", SPARE}),
    "typo": (_labelled("ap"), set()),
    "web": (_labelled("web"), {"machine web-1"}),
    "workers": ({"provider": "aws", "kind": "asg", "region": "eu-west-1", "names": ["workers"]}, {GROUP}),
}


def members_of(plan):
    return {member for tier in plan.tiers for member in TIERS[tier][1]} if plan else set()


def name_of(member):
    return member.partition(" ")[2]


def applying(name, plan):
    definition = {
        "name": name,
        "timezone": "UTC",
        "awake": [str(plan.hours)],
        "auto_wake": plan.auto_wake,
        "schedule": plan.schedule,
        # Faults that outlast it make runs fail, which a longer one would seldom show.
        "timeout": "8m",
        "tiers": [TIERS[tier][0] for tier in plan.tiers],
    }
    return {"operation": "cluster.apply", "cluster": definition}


@cache
def stage(tiers):
    """The cluster `dev`, which has slept one night and woken, on Tuesday evening."""
    with Rig() as rig:
        hurry(rig.clouds)
        for label, names in _LABELLED.items():
            for name in names:
                rig.clouds.gcp.add_machine(name, labels={"group": label})
        rig.clouds.gcp.power("spare", on=False)
        if "workers" in tiers:
            rig.clouds.aws.add_group("workers", min_size=SIZES[0], max_size=SIZES[1], desired=SIZES[2])
        rig.ok(applying("dev", Plan(tiers)))
        for boundary in (at(1, "20:00"), at(2, "08:00")):
            rig.time.advance_to(boundary)
            assert [result["status"] for result in rig.sweep()] == ["SUCCEEDED"]
        staged = Stage.of(rig, ["gcp", "aws"])
    return replace(staged, now=at(2, "18:00") - timedelta(minutes=5))
