"""What format 2 stores. Once it is released, the files in 2/ never change."""

import json
from pathlib import Path

import pytest

from outwait.clusters.debts import Debt
from outwait.clusters.gating import Recording
from outwait.clusters.history.entries import HistoryEntry
from outwait.clusters.history.ledger import Week
from outwait.clusters.notices.told import Told
from outwait.clusters.stored import DefinitionMemory, PowerMemory, StackMemory
from outwait.lifecycle.record import FORMAT, Record
from outwait.lifecycle.step_item import StepItem
from outwait.runbooks.progress import Progress
from outwait.storage import Change
from tests.formats.saved import lost, store_from
from tests.support.clusters import add_tier, apply, at, sweep_at
from tests.support.world import World

FIXTURE = Path(__file__).parent / "2" / "records.sql"
SAVED_AT = at(1, "20:15")
# By the first part of their keys: documents that stand alone, and the memories of other records.
DOCUMENTS = {
    "debt": Debt,
    "gate": Recording,
    "history": HistoryEntry,
    "ledger": Week,
    "notices": Told,
    "step": StepItem,
}
MEMORIES = {"runbook": Progress, "stack": StackMemory}


def furnish(world):
    """Adds the members that the records speak of, all awake, and gives each cluster's tiers."""
    clouds = world.clouds
    clouds.ovh.seed()
    clouds.kubernetes.seed()
    clouds.aws.add_group("workers", min_size=2, max_size=6, desired=3)
    group = {"provider": "aws", "kind": "asg", "region": "eu-west-1", "names": ["workers"]}
    together = {"together": [group, add_tier(clouds.gcp, "web", ["web-1"])]}
    others = ("held", "failing", "removed", "waking")
    return {
        "asleep": [
            add_tier(clouds.aws, "db", ["db-1"]),
            together,
            {"provider": "kubernetes", "kind": "ready"},
        ],
        **{name: [add_tier(clouds.gcp, name, [f"{name}-1"])] for name in others},
    }


@pytest.fixture
def store(tmp_path):
    return store_from(FIXTURE, tmp_path)


@pytest.fixture
def resumed(store):
    """Just after the records were saved, with the members as they were then."""
    with World(SAVED_AT, store=store) as world:
        world.tiers = furnish(world)
        world.clouds.aws.resize_group("workers", 0, 0, 0)
        world.clouds.aws.power("db-1", on=False)
        for name in ("web-1", "removed-1"):
            world.clouds.gcp.power(name, on=False)
        yield world


def test_every_document_opens_whole(store):
    kinds = set()
    for stored in store.scan(""):
        saved, (kind, _, name) = json.loads(stored.body), stored.key.partition("/")
        kind = kind.partition("-")[0]
        kinds.add(kind)
        # A team's notices and a gate's recording have no format of their own.
        assert saved.get("format", 2) == 2
        if model := DOCUMENTS.get(kind):
            assert lost(saved, model.model_validate_json(stored.body).model_dump(mode="json")) == []
            continue
        record = Record.parse(stored)
        assert lost(saved | {"format": FORMAT}, json.loads(record.serialise())) == []
        if kind == "cluster":
            assert lost(saved["memory"], PowerMemory.model_validate(record.memory).serialise()) == []
        if model := MEMORIES.get(kind):
            assert lost(saved["memory"], model.model_validate(record.memory).model_dump(mode="json")) == []
        if kind == "definition":
            applied = DefinitionMemory.model_validate(record.memory)
            assert lost(saved["memory"], applied.serialise()) == []
            assert name == "removed" or lost(applied.definition, applied.parse(name).serialise()) == []
    assert kinds == {"cluster", "definition", "ovh", *DOCUMENTS, *MEMORIES}


def test_every_debt_is_found_under_its_key_and_paid(resumed):
    clouds = resumed.clouds
    apply(resumed, *resumed.tiers["removed"], name="heir")

    assert {status for _, status in sweep_at(resumed, at(2, "08:00"))} == {"SUCCEEDED"}

    group = clouds.aws.group("workers")
    assert (group.min_size, group.max_size, group.desired, group.in_service) == (2, 6, 3, 3)
    assert {"db-1", "web-1", "removed-1"} <= clouds.aws.running() | clouds.gcp.running()
    assert list(resumed.store.scan("debt-")) == []


def test_a_hold_and_a_failure_are_remembered(resumed):
    listed = {each["name"]: each for each in resumed.ok(operation="cluster.list")["output"]["clusters"]}

    assert listed["held"]["hold"] == {
        "action": "wake",
        "until": "2027-03-03T22:00:00Z",
        "by": "ci",
        "note": "load test",
    }
    assert listed["failing"]["last_action"]["error"]["code"] == "AccessDenied"


def test_a_debt_of_a_newer_format_is_refused_and_never_overwritten(resumed, store):
    (debt,) = (stored for stored in store.scan("debt-") if stored.key.endswith("workers"))
    newer = json.dumps(json.loads(debt.body) | {"format": FORMAT + 1})
    assert store.change_many([Change(debt.key, debt.body, newer)], SAVED_AT)

    error = resumed.run(operation="cluster.wake", name="asleep")["error"]

    assert (error["code"], "newer Outwait" in error["message"]) == ("Conflict", True)
    assert (store.get(debt.key).body, resumed.clouds.aws.group("workers").desired) == (newer, 0)
