"""One cluster's DynamoDB item has been edited by hand."""

import boto3
import pytest
from moto import mock_aws

from outwait.storage.dynamodb import DynamoDbStore
from tests.storage.conftest import create_table
from tests.support.clusters import (
    WAKE,
    apply,
    asleep_since_monday,
    at,
    gcp_tier,
    running,
    sweep_at,
    warned,
)
from tests.support.world import World

DAMAGE = {
    "no version": lambda item: {name: value for name, value in item.items() if name != "version"},
    "a body of another type": lambda item: {**item, "body": {"M": {}}},
}


@pytest.fixture
def table(monkeypatch):
    # moto cannot run two transactions at once.
    monkeypatch.setattr("outwait.storage.dynamodb._THREADS", 1)
    with mock_aws():
        client = boto3.client("dynamodb")
        create_table(client)
        yield client


@pytest.fixture
def world(table):
    with World(store=DynamoDbStore(lambda: table, "records")) as world:
        yield world


def damage(table, how, key_has):
    [item] = [item for item in table.scan(TableName="records")["Items"] if key_has in item["id"]["S"]]
    table.put_item(TableName="records", Item=DAMAGE[how](item))


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("key", ["definition/broken", "cluster/broken"])
def test_the_other_clusters_are_served_and_the_alert_names_the_item(world, table, key, how):
    apply(world, gcp_tier(world, "db", 1), name="broken")
    apply(world, gcp_tier(world, "app", 1))
    world.ok(WAKE, name="broken")
    damage(table, how, key)

    sweep_at(world, at(1, "20:00"))

    assert running(world) == {"db-1"}
    [alert] = world.alerts
    assert key in alert["error"]["message"]
    listed = world.ok(operation="cluster.list")
    assert key in warned(listed)
    assert "dev" in [cluster["name"] for cluster in listed["output"]["clusters"]]


def test_a_damaged_debt_is_reported_and_keeps_no_other_machine_off(world, table):
    asleep_since_monday(world, gcp_tier(world, "app"))
    damage(table, "a body of another type", "/app-2")

    result = world.run(WAKE)

    assert "app-1" in running(world)
    assert "app-2" in running(world) or "app-2" in f"{result['error']} {warned(result)}"
