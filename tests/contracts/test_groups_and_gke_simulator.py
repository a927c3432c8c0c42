"""The simulated instance groups and GKE, driven by Google's client and checked against its documents."""

import json
import re

import google_auth_httplib2
import pytest
from google.oauth2 import service_account
from googleapiclient.discovery import build_from_document
from googleapiclient.discovery_cache import get_static_doc
from googleapiclient.errors import HttpError

from outwait_sandbox.clouds.gcp import SIMULATION, GcpCloud, logins, masks
from outwait_sandbox.clouds.gcp.documents import NO_CAPACITY
from tests.contracts.test_compute_engine_simulator import ORIGIN, InProcess
from tests.support import discovery
from tests.support.clusters import HIBERNATE, WAKE, apply

pytestmark = pytest.mark.large

IN_THE_REGION = {"project": "acme-dev", "region": "europe-west1"}
WORKERS = {**IN_THE_REGION, "instanceGroupManager": "render-workers"}
LOCATION = "projects/acme-dev/locations/europe-west1"
INDEXERS = f"{LOCATION}/clusters/search/nodePools/indexers"


@pytest.fixture(scope="module")
def methods():
    """Both contracts' methods with their paths, and each reference replaced by the schema that it names."""
    found = []
    for service, base in ("compute", "/compute/v1/"), ("container", "/container/"):
        objects = []
        text = get_static_doc(service, "v1")
        document = json.loads(text, object_hook=lambda it, objects=objects: objects.append(it) or it)
        for each in objects:
            if "$ref" in each:
                each.update(document["schemas"][each.pop("$ref")])
            elif "httpMethod" in each:
                path = re.sub(r"\{\+?\w+\}", "[^/:]+", base + each.get("flatPath", each["path"]))
                found.append((re.compile(f"{each['httpMethod']} {path}"), each))
    return found


@pytest.fixture
def cloud(world):
    world.clouds.gcp.seed()
    return world.clouds.gcp


def client(cloud, document, root):
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    key = service_account.Credentials.from_service_account_info(
        cloud.connection(ORIGIN)["credentials"], scopes=scopes
    )
    key.refresh(google_auth_httplib2.Request(InProcess(cloud)))

    class WithToken(InProcess):
        def request(self, uri, method="GET", body=None, headers=None, **_):
            return super().request(uri, method, body, {**headers, "authorization": f"Bearer {key.token}"})

    return build_from_document({**document, "rootUrl": root}, http=WithToken(cloud))


def check_fields(mask, schema):
    schema = schema.get("items", schema)
    for name, below in mask.items():
        check_fields(below, schema["additionalProperties"] if name == "*" else schema["properties"][name])


def check_calls(cloud, methods):
    """Check each request and its reply, and return the methods' ids."""
    called = set()
    for call in (call for call in cloud.calls if call.request.url.path not in logins.PATHS):
        request, query = call.request, call.request.url.params
        [method] = (each for path, each in methods if path.fullmatch(f"{request.method} {request.url.path}"))
        # The method's description advises this parameter, though its list has dropped it.
        advised = {"returnPartialSuccess"} if "returnPartialSuccess" in method["description"] else set()
        assert query.keys() <= {"fields", "alt", *advised, *method["parameters"]}
        check_fields(masks.parse(query.get("fields", "")), method["response"])
        if request.content:
            discovery.check_body(json.loads(request.content), method["request"])
        if call.response.status_code == 200:
            discovery.check_body(call.response.json(), method["response"])
        called.add(method["id"].split(".", 1)[1].removeprefix("projects.locations."))
    return called


def test_the_official_client_resizes_a_group_and_meets_the_refusals(world, cloud, methods):
    compute = client(cloud, discovery.document(), f"{ORIGIN}/")
    groups, autoscalers = compute.regionInstanceGroupManagers(), compute.regionAutoscalers()
    workers = cloud.groups["render-workers"]
    workers.health, workers.own_labels, workers.stopped_standby = "HEALTHY", {"team": "film"}, 1
    cloud.groups.add("db", stateful="policy")

    def patch(**policy):
        return autoscalers.patch(
            **IN_THE_REGION, autoscaler="render-workers", body={"autoscalingPolicy": policy}
        ).execute()

    with pytest.raises(HttpError, match="maxNumReplicas"):
        patch(mode="OFF")
    patch(mode="OFF", maxNumReplicas=6)
    assert autoscalers.get(**IN_THE_REGION, autoscaler="render-workers").execute()["status"] == "PENDING"
    with pytest.raises(HttpError, match="autoscaled regional"):
        groups.resize(**WORKERS, size=4).execute()
    world.time.advance(15)
    workers.failure = NO_CAPACITY
    name = groups.resize(**WORKERS, size=4).execute()["name"]
    world.time.advance(60)

    operation = compute.regionOperations().get(**IN_THE_REGION, operation=name).execute()
    assert (operation["status"], "error" in operation) == ("DONE", False)
    assert not groups.get(**WORKERS).execute()["status"]["isStable"]
    assert groups.listErrors(**WORKERS).execute()["items"][0]["error"]["code"] == NO_CAPACITY
    members = groups.listManagedInstances(**WORKERS).execute()["managedInstances"]
    assert [each.get("instanceStatus") for each in members] == [*["RUNNING"] * 3, None, "TERMINATED"]
    compute.regionInstanceTemplates().get(**IN_THE_REGION, instanceTemplate="render-workers").execute()
    listed = compute.instanceGroupManagers().aggregatedList(project="acme-dev").execute()["items"]
    assert sum(len(scope["instanceGroupManagers"]) for scope in listed.values()) == 10
    assert len(check_calls(cloud, methods)) == 9


def test_the_official_client_resizes_a_pool_and_meets_the_refusals(world, cloud, methods):
    gke = (
        client(cloud, json.loads(get_static_doc("container", "v1")), f"{ORIGIN}/container/")
        .projects()
        .locations()
    )
    pools = gke.clusters().nodePools()

    both = {"enabled": True, "maxNodeCount": 2, "totalMaxNodeCount": 5}
    with pytest.raises(HttpError, match="mutually exclusive"):
        pools.setAutoscaling(name=INDEXERS, body={"autoscaling": both}).execute()
    name = pools.setSize(name=INDEXERS, body={"nodeCount": 0}).execute()["name"]
    with pytest.raises(HttpError, match="CLUSTER_ALREADY_HAS_OPERATION"):
        pools.setAutoscaling(name=INDEXERS, body={"autoscaling": {}}).execute()
    world.time.advance(600)

    assert gke.operations().get(name=f"{LOCATION}/operations/{name}").execute()["status"] == "DONE"
    # Its autoscaler was left on, so it has grown again.
    assert [group.size for group in cloud.gke.groups_of(cloud.gke["search"].pools["indexers"])] == [1, 0, 0]
    cluster = gke.clusters().get(name=f"{LOCATION}/clusters/search").execute()
    assert [pool.get("initialNodeCount") for pool in cluster["nodePools"]] == [1, None]
    assert len(check_calls(cloud, methods)) == 4


def test_a_nights_requests_match_the_contracts(world, cloud, methods):
    zonal = cloud.groups.add("zonal", operation_error="INTERNAL_ERROR")
    tiers = {tier["kind"]: tier for tier in SIMULATION.tiers}
    apply(world, tiers["gke"], {**tiers["mig"], "names": ["render-workers", "zonal"]})
    world.run(HIBERNATE, timeout="20s")
    zonal.operation_error = None
    world.ok(HIBERNATE)
    world.ok(WAKE)
    assert check_calls(cloud, methods) >= {
        *(
            f"instanceGroupManagers.{it}"
            for it in ("aggregatedList", "get", "resize", "listManagedInstances", "listErrors")
        ),
        *("regionInstanceGroupManagers.resize", "regionAutoscalers.get", "regionAutoscalers.patch"),
        *("instanceTemplates.get", "regionInstanceTemplates.get", "zoneOperations.get"),
        *(
            "clusters.get",
            "clusters.nodePools.setSize",
            "clusters.nodePools.setAutoscaling",
            "operations.get",
        ),
    }


def test_work_in_flight_survives_a_restart(world, cloud):
    cloud.gke.begin(cloud.gke["search"], cloud.gke["search"].pools["system"], node_count=2)
    world.time.advance(20)
    restarted = GcpCloud(cloud.clock)
    restarted.state = restarted.state.model_validate_json(cloud.current().model_dump_json())
    world.time.advance(60)
    system = restarted.gke["search"].pools["system"]
    assert [group.in_service for group in restarted.gke.groups_of(system)] == [2, 2, 2]
