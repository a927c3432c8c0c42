"""How a tier selects its members, and what is refused."""

import json
from datetime import datetime, timedelta

import pytest

from outwait.providers.gcp.tier import GcpTier
from tests.support.clusters import (
    APP,
    HIBERNATE,
    WAKE,
    add_tier,
    apply,
    asleep_since_monday,
    gcp_tier,
    get,
    group_tier,
    relabel,
    running,
    sizes,
    warned,
)
from tests.support.one_tier import code

MACHINES = {"provider": "gcp", "project": "acme-dev", "labels": {"group": "app"}}
GROUPS = {"provider": "aws", "kind": "asg", "region": "eu-west-1"}
PRESENT = {"present": True}


def test_the_default_kind_may_be_spelled_out_without_changing_the_definition(world):
    tier = gcp_tier(world, "app")
    apply(world, tier)

    assert apply(world, {**tier, "kind": "vm"})["changed"] is False


def test_names_are_exact_and_exclude_takes_away_from_them(world):
    for name in ("web", "web-2", "batch"):
        group_tier(world, name)
    apply(world, {**GROUPS, "names": ["web", "batch"], "exclude": ["batch"]})

    world.ok(HIBERNATE)

    assert [effect.resource for effect in world.clouds.aws.effects] == ["web"]


def test_a_name_that_matches_nothing_blocks_a_hibernate_but_not_a_wake(world):
    tier, app = group_tier(world), gcp_tier(world, "app")
    mistyped = {**tier, "names": ["workers", "wrokers"]}
    assert "wrokers" in warned(apply(world, mistyped, app))
    refused = world.run(HIBERNATE)
    assert (code(refused), running(world), sizes(world)) == ("NotFound", APP, (2, 6, 3))

    asleep_since_monday(world, tier, app)
    apply(world, mistyped, app)
    woken = world.run(WAKE)

    assert (code(woken), running(world), sizes(world)) == ("NotFound", APP, (2, 6, 3))
    assert all("wrokers" in result["error"]["message"] for result in (refused, woken))


@pytest.mark.parametrize("provider", ["gcp", "aws", "openstack"])
def test_an_excluded_machine_is_neither_stopped_nor_started_nor_counted(world, provider):
    cloud = getattr(world.clouds, provider)
    apply(world, {**add_tier(cloud, "app", sorted(APP)), "exclude": ["app-2"]})

    assert world.ok(HIBERNATE)["output"]["machines"]["total"] == 1
    world.ok(WAKE, all=True)

    assert [effect.action for effect in cloud.effects] == ["stop", "start"]


def test_all_does_not_start_a_machine_that_is_excluded_or_skipped(world):
    tier = gcp_tier(world, "app", 3, status="TERMINATED")
    relabel(world, "app-3", {"group": "app", "outwait-skip": "true"})
    apply(world, {**tier, "exclude": "app-2"})

    world.ok(WAKE, all=True)

    assert running(world) == {"app-1"}


@pytest.mark.parametrize(
    "tier",
    [
        {"provider": "gcp", "project": "acme-dev", "labels": {"sleep": PRESENT, "env": "dev"}},
        {"provider": "aws", "region": "eu-west-1", "tags": {"sleep": PRESENT, "env": "dev"}},
    ],
    ids=["gcp", "aws"],
)
def test_present_matches_any_value_and_the_empty_one(world, tier):
    cloud = getattr(world.clouds, tier["provider"])
    cloud.add_machine("empty", labels={"sleep": "", "env": "dev"})
    cloud.add_machine("nightly", labels={"sleep": "nightly", "env": "dev"})
    cloud.add_machine("untagged", labels={"env": "dev"})
    cloud.add_machine("production", labels={"sleep": "", "env": "prod"})
    apply(world, tier)

    world.ok(HIBERNATE)

    assert cloud.running() == {"untagged", "production"}


def test_present_selects_groups_too(world):
    group_tier(world, tags={"sleep": ""})
    group_tier(world, "untagged")
    apply(world, {**GROUPS, "tags": {"sleep": PRESENT}})

    world.ok(HIBERNATE)

    assert (sizes(world), sizes(world, "untagged")) == ((0, 0, 0), (2, 6, 3))


def time_allowed(world):
    """For a hibernate, by the deadline that the state machine carries."""
    execution = world.start(HIBERNATE)
    world.wait(execution)
    events = world.executions()[execution]["events"]
    waiting = next(event for event in events if event["type"] == "WaitStateEntered")
    run = json.loads(waiting["stateEnteredEventDetails"]["input"])
    return datetime.fromisoformat(run["deadline"]) - datetime.fromisoformat(run["started_at"])


@pytest.mark.parametrize(
    ("tiers", "minutes_each", "minutes"), [(1, 10, 30), (4, 10, 40), (3, 45, 135), (3, 300, 720)]
)
def test_the_default_timeout_adds_up_the_tiers_from_30_minutes_to_12_hours(
    world, monkeypatch, tiers, minutes_each, minutes
):
    monkeypatch.setattr(GcpTier, "may_take", timedelta(minutes=minutes_each))
    apply(world, *(gcp_tier(world, f"tier-{number}", 1) for number in range(tiers)))

    assert time_allowed(world) == timedelta(minutes=minutes)


@pytest.mark.parametrize(
    ("tier", "field", "advice"),
    [
        ({**GROUPS, "kind": "asgs", "names": ["a"]}, ".kind", "did you mean 'asg'?"),
        ({**MACHINES, "kind": "asg"}, ".kind", "vm"),
        ({**MACHINES, "kind": ""}, ".kind", "vm"),
        ({**MACHINES, "kind": ["vm"]}, ".kind", "vm"),
        (GROUPS, "", "names"),
        ({**GROUPS, "names": []}, "", "names"),
        ({**GROUPS, "tags": {}}, "", "tag"),
        ({**GROUPS, "names": [""]}, ".names[0]", "empty"),
        ({**GROUPS, "names": {"a": "b"}}, ".names", "list"),
        ({**GROUPS, "names": ["a"], "tags": {"a": "b"}}, "", "not both"),
        ({**MACHINES, "names": ["a"]}, ".names", "unknown field"),
        ({**MACHINES, "exclude": [""]}, ".exclude[0]", "empty"),
        ({**MACHINES, "exclude": {"a": "b"}}, ".exclude", "list"),
        ({**MACHINES, "exlude": ["a"]}, ".exlude", "did you mean 'exclude'?"),
        ({**MACHINES, "hourly_cost": -1}, ".hourly_cost", "0"),
        ({**MACHINES, "labels": {"a": ""}}, ".labels.a", "empty"),
        ({**MACHINES, "labels": {"a": {"present": False}}}, ".labels.a", "{present: true}"),
        ({**GROUPS, "tags": {"a": {"exists": True}}}, ".tags.a", "{present: true}"),
        ({**GROUPS, "tags": {"a": ["b", "c"]}}, ".tags.a", "not a list"),
        ({"together": []}, ".together", ""),
        ({"together": MACHINES}, ".together", "list"),
        ({"together": [MACHINES, {"together": [MACHINES]}]}, ".together[1]", "the outer one"),
        ({"together": [MACHINES, {**MACHINES, "labels": {}}]}, ".together[1].labels", "at least one"),
        ({"together": [MACHINES, MACHINES], "provider": "gcp"}, ".provider", ""),
    ],
)
def test_a_bad_tier_is_refused_with_the_field_and_the_fix(world, tier, field, advice):
    error = world.run(operation="cluster.apply", cluster={"name": "dev", "tiers": [tier]})["error"]

    where, _, what = error["message"].partition(": ")
    assert error["code"] == "InvalidRequest"
    assert where.startswith(f"cluster.tiers[0]{field}")
    assert advice in what
    assert (world.clouds.gcp.calls, world.clouds.aws.calls) == ([], [])
    assert world.store.get("definition/dev") is None


@pytest.mark.parametrize("field", ["by", "note"])
def test_by_and_note_take_200_characters_of_text(world, field):
    apply(world, gcp_tier(world, "app"))

    for value in ("x" * 201, ["x"]):
        error = world.run(HIBERNATE, **{field: value})["error"]
        assert (error["code"], error["message"].split(":")[0]) == ("InvalidRequest", field)

    assert (running(world), get(world)["hold"]) == (APP, None)
    assert world.ok(WAKE, **{field: "é" * 200})["output"]["hold"][field] == "é" * 200


def test_exclude_reads_an_id_in_any_spelling(world):
    nova = world.clouds.openstack
    kept, _ = (nova.add_server(name, tags=["web"]) for name in ("kept", "other"))
    tier = {"provider": "openstack", "tags": ["web"], "exclude": [kept.id.upper().replace("-", "")]}

    assert apply(world, tier)["warnings"] == []
    world.ok(operation="cluster.hibernate", name="dev")

    assert [effect.resource for effect in nova.effects] == ["other"]
