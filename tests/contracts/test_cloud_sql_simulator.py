"""The simulated Cloud SQL, driven by Google's own client and checked against its discovery document."""

import json
import re

import google_auth_httplib2
import pytest
from google.oauth2 import service_account
from googleapiclient.discovery import build
from googleapiclient.discovery_cache import get_static_doc
from googleapiclient.errors import HttpError

from outwait_sandbox.clouds.gcp import GcpCloud, masks
from tests.contracts.test_compute_engine_simulator import ORIGIN, InProcess
from tests.kinds.adapters.gcp_cloudsql import Databases
from tests.kinds.shop import Shop
from tests.support import discovery
from tests.support.clock import ManualClock

pytestmark = pytest.mark.large

SEARCH_DB = {"project": "acme-dev", "instance": "search-db"}


@pytest.fixture(scope="module")
def methods():
    """The contract's methods, with each reference replaced by the schema that it names."""
    objects = []
    document = json.loads(get_static_doc("sqladmin", "v1"), object_hook=lambda it: objects.append(it) or it)
    for each in objects:
        if "$ref" in each:
            each.update(document["schemas"][each.pop("$ref")])
    resources = (document["resources"][name] for name in ("instances", "operations"))
    return [method for resource in resources for method in resource["methods"].values()]


@pytest.fixture
def cloud():
    cloud = GcpCloud(ManualClock())
    cloud.seed()
    return cloud


@pytest.fixture
def client(cloud):
    connection = cloud.connection(ORIGIN)
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    key = service_account.Credentials.from_service_account_info(connection["credentials"], scopes=scopes)
    key.refresh(google_auth_httplib2.Request(InProcess(cloud)))

    class WithToken(InProcess):
        def request(self, uri, method="GET", body=None, headers=None, **_):
            return super().request(uri, method, body, {**headers, "authorization": f"Bearer {key.token}"})

    return build(
        "sqladmin", "v1", http=WithToken(cloud), client_options={"api_endpoint": f"{ORIGIN}/sqladmin/"}
    )


def check_fields(mask, schema):
    for name, below in mask.items():
        check_fields(below, schema.get("items", schema)["properties"][name])


def check_calls(cloud, methods):
    """Check each request to Cloud SQL, and its reply. Return the methods' ids."""
    called = set()
    for call in (call for call in cloud.calls if call.request.url.path.startswith("/sqladmin/")):
        request, query = call.request, call.request.url.params
        [method] = (
            each
            for each in methods
            if each["httpMethod"] == request.method
            and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", f"/sqladmin/{each['flatPath']}"), request.url.path)
        )
        assert query.keys() <= {"fields", "alt", *method["parameters"]}
        check_fields(masks.parse(query.get("fields", "")), method["response"])
        if request.content:
            discovery.check_body(json.loads(request.content), method["request"])
        if call.response.status_code == 200:
            discovery.check_body(call.response.json(), method["response"])
        called.add(method["id"])
    return called


def test_the_official_client_stops_an_instance_and_meets_the_refusals(cloud, client, methods):
    def patch(policy, **where):
        body = {"settings": {"activationPolicy": policy}}
        return client.instances().patch(**SEARCH_DB | where, body=body).execute()

    def status_after(seconds):
        cloud.clock.advance(seconds)
        return client.operations().get(project="acme-dev", operation=stop["name"]).execute()["status"]

    stop = patch("NEVER")
    with pytest.raises(HttpError, match="operationInProgress"):
        patch("ALWAYS")
    assert [status_after(49), status_after(1)] == ["RUNNING", "DONE"]
    stopped = client.instances().get(**SEARCH_DB).execute()
    assert (stopped["state"], stopped["settings"]["activationPolicy"]) == ("RUNNABLE", "NEVER")
    cloud.clock.advance(60)
    with pytest.raises(HttpError, match="other than activation policy"):
        patch("NEVER")
    with pytest.raises(HttpError, match="ON_DEMAND"):
        patch("ON_DEMAND")
    cloud.sql.add("copy", type="READ_REPLICA_INSTANCE", primary="search-db")
    with pytest.raises(HttpError, match="not valid for this instance"):
        patch("NEVER", instance="copy")

    cloud.sql.database("search-db").operation_error = "No capacity."
    start = patch("ALWAYS")
    cloud.clock.advance(600)
    listed = client.operations().list(**SEARCH_DB).execute()["items"]
    assert [(each["name"], "error" in each) for each in listed] == [
        (start["name"], True),
        (stop["name"], False),
    ]

    cloud.sql.state.unreachable_regions = ["us-east1"]
    request = client.instances().list(project="acme-dev", maxResults=1)
    first = request.execute()
    second = client.instances().list_next(request, first).execute()
    assert [page["items"][0]["name"] for page in (first, second)] == ["copy", "search-db"]
    assert len(check_calls(cloud, methods)) == 5


def test_a_nights_requests_match_the_contract(world, methods):
    shop = Shop(Databases(world, "gcp"))
    shop.kind.cloud.sql.state.page_size = 2
    shop.ok("hibernate")
    shop.ok("wake")
    assert check_calls(shop.kind.cloud, methods) == {
        "sql.instances.list",
        "sql.instances.patch",
        "sql.operations.list",
    }


def test_a_stop_in_flight_survives_a_restart(cloud):
    cloud.sql.set_policy(cloud.sql.database("search-db"), "NEVER")
    restarted = GcpCloud(cloud.clock)
    restarted.state = restarted.state.model_validate_json(cloud.state.model_dump_json())
    cloud.clock.advance(50)
    assert not restarted.sql.database("search-db").serving
