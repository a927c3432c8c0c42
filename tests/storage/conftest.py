import boto3
import pytest
from moto import mock_aws

from outwait.storage.dynamodb import DynamoDbStore
from outwait.storage.sqlite import SqliteStore
from tests.support.bulk import large_but


def create_table(client):
    client.create_table(
        TableName="records",
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in ("kind", "id")],
        KeySchema=[{"AttributeName": "kind", "KeyType": "HASH"}, {"AttributeName": "id", "KeyType": "RANGE"}],
    )


@pytest.fixture
def dynamodb_client():
    with mock_aws():
        client = boto3.client("dynamodb")
        create_table(client)
        yield client


@pytest.fixture
def dynamodb_store(dynamodb_client, monkeypatch):
    # moto undoes a failed transaction by restoring the whole table, so it cannot run two at once.
    monkeypatch.setattr("outwait.storage.dynamodb._THREADS", 1)
    return DynamoDbStore(lambda: dynamodb_client, "records")


@pytest.fixture(params=large_but(["sqlite"], ["sqlite", "dynamodb"]))
def store(request, tmp_path):
    return SqliteStore(tmp_path) if request.param == "sqlite" else request.getfixturevalue("dynamodb_store")
