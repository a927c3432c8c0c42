"""What users write never changes the shape of a call, and no reply sends us to another host."""

import re

import httpx
import pytest

from outwait.registry import OPERATIONS
from tests.kinds.adapters.gcp_groups import GKE, MIG
from tests.support.tampering import effects, event, tampered

ECS = {"provider": "aws", "kind": "ecs", "region": "eu-west-1"}
HOSTILE = [
    "../../x",
    "..",
    "x?all_tenants=1",
    "x#y",
    "x&limit=1",
    '" OR "',
    "x'y",
    ".*",
    "*",
    "%2e%2e%2fx",
    "a,b",
]
# These hold any text, and are stored as they are.
FREE_TEXT = {"name", "description", "tag", "default_tls_container_ref"}


def shape(request):
    """A call without the values in it."""
    path = request.url.raw_path.decode().partition("?")[0]
    return (
        request.url.host,
        request.method,
        path.count("/"),
        frozenset(request.url.params),
        request.url.fragment,
    )


def recording(shapes):
    def record(request, answer):
        shapes.add(shape(request))
        return answer(request)

    return record


@pytest.mark.parametrize("operation", [name for name in OPERATIONS if not name.startswith("cluster.")])
def test_hostile_names_reach_no_other_path_and_change_nothing(operation):
    request, usual, seen = event(operation), set(), set()
    with tampered(operation, recording(usual)) as world:
        world.ok(request)
    fields = [
        name
        for name, value in request.items()
        if isinstance(value, str) and name not in {"operation", *FREE_TEXT}
    ]

    with tampered(operation, recording(seen)) as world:
        results = [world.run(request, **{field: text}, timeout=60) for field in fields for text in HOSTILE]
        assert effects(world) == []

    assert "Internal" not in {result["error"] and result["error"]["code"] for result in results}
    assert {(host, depth, fragment) for host, _, depth, _, fragment in seen} <= {
        (host, depth - shorter, "") for host, _, depth, _, _ in usual for shorter in (0, 1, 2)
    }
    assert set().union(*(keys for *_, keys, _ in seen)) <= set().union(*(keys for *_, keys, _ in usual))


@pytest.mark.parametrize(
    "tier",
    [
        lambda text: {"provider": "aws", "region": "eu-west-1", "tags": {"app": text}},
        lambda text: {"provider": "aws", "region": "eu-west-1", "tags": {text: "shop"}},
        lambda text: {"provider": "aws", "region": text, "tags": {"app": "shop"}},
        pytest.param(
            lambda text: {"provider": "aws", "kind": "eks", "region": "eu-west-1", "cluster": text},
            marks=pytest.mark.large,
            id="eks",
        ),
        pytest.param(lambda text: {**ECS, "cluster": text}, marks=pytest.mark.large),
        pytest.param(lambda text: {**ECS, "cluster": "portal", "names": [text]}, marks=pytest.mark.large),
        lambda text: {"provider": "gcp", "project": "acme-dev", "labels": {"app": text}},
        lambda text: {"provider": "gcp", "project": "acme-dev", "infra_id": text},
        lambda text: {"provider": "gcp", "project": text, "labels": {"app": "shop"}},
        *(
            pytest.param(tier, marks=pytest.mark.large)
            for tier in (
                lambda text: {**MIG, "names": [text]},
                lambda text: {**GKE, "cluster": text},
                lambda text: {**GKE, "cluster": "search", "location": text},
                lambda text: {**GKE, "cluster": "search", "names": [text]},
            )
        ),
        lambda text: {"provider": "openstack", "tags": [text]},
    ],
)
def test_a_hostile_selector_is_refused_or_matches_nothing(world, tier):
    world.clouds.seed()

    for text in [*HOSTILE, "sho?", "shop-web,shop-web", "dev-x7k2."]:
        applied = world.run(operation="cluster.apply", cluster={"name": "dev", "tiers": [tier(text)]})
        result = applied if applied["error"] else world.run(operation="cluster.hibernate", name="dev")
        assert result["error"]["code"] in ("InvalidRequest", "NotFound"), text

    assert effects(world) == []


@pytest.mark.parametrize(
    "operation", ["ovh.ip.move", "openstack.listener.create", "aiven.vpc.create", "cluster.hibernate"]
)
@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_is_never_followed(operation, status):
    hosts, redirected = set(), set()

    def redirect_each_call_once(request, answer):
        hosts.add(request.url.host)
        if shape(request) in redirected:
            return answer(request)
        redirected.add(shape(request))
        return httpx.Response(status, headers={"Location": f"https://elsewhere.invalid{request.url.path}"})

    with tampered(operation, redirect_each_call_once) as world:
        world.run(event(operation))

    assert len(redirected) > 1
    assert [host for host in hosts if not host.endswith(".sandbox.invalid")] == []


@pytest.mark.parametrize("operation", ["openstack.listener.create", "cluster.hibernate"])
def test_a_paging_link_is_never_followed_to_another_host(operation):
    hosts, rewritten = set(), []

    def point_links_elsewhere(request, answer):
        hosts.add(request.url.host)
        response = answer(request)
        text, count = re.subn(
            r'"href": ?"https://[^/]+(?=[^"]*marker=)', '"href":"https://elsewhere.invalid', response.text
        )
        rewritten.append(count)
        headers = {name: value for name, value in response.headers.items() if name != "content-length"}
        return httpx.Response(response.status_code, text=text, headers=headers) if count else response

    with tampered(operation, point_links_elsewhere) as world:
        world.clouds.openstack.state.page_size = 1
        world.ok(event(operation))
        world.ok(event(operation))

    assert any(rewritten)
    assert "elsewhere.invalid" not in hosts
