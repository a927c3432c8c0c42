"""`outwait connections push`, and what the stack makes of its secrets."""

import json
from functools import partial
from uuid import uuid4

import httpx
import pytest
import trustme

from outwait import runtime
from outwait_cli.documents.reference import example_request
from outwait_sandbox.clouds.gcp import logins
from outwait_sandbox.clouds.server import serve
from outwait_sandbox.sandbox import STACK_NAME
from tests.connections.conftest import home

__all__ = ["home"]

GET = example_request("ovh.ip.get")
IN_STACK = ("--stack", STACK_NAME)


@pytest.fixture
def name():
    """Secrets outlive a test."""
    return f"test-{uuid4().hex[:8]}"


@pytest.fixture(autouse=True)
def simulated_network(stack, monkeypatch):
    """A push logs in from this computer, which here reaches the simulated clouds and the loopback."""
    network = httpx.HTTPTransport()

    def handle(request):
        return (network.handle_request if request.url.host == "127.0.0.1" else stack.clouds.handle)(request)

    monkeypatch.setattr(
        runtime, "standalone", partial(runtime.standalone, transport=httpx.MockTransport(handle))
    )


@pytest.fixture
def push(outwait, save):
    return lambda connections, *options: outwait(
        "connections", "push", "--connections", save("c.yaml", connections), *IN_STACK, *options
    )


def stored(stack, secret):
    client = stack.client("secretsmanager")
    try:
        return json.loads(client.get_secret_value(SecretId=f"{STACK_NAME}/{secret}")["SecretString"])
    except client.exceptions.ResourceNotFoundException:
        return None


def test_a_pushed_connection_works_and_a_rotation_needs_no_deploy(stack, push, name):
    def pushed(*options):
        connection = stack.clouds.connections()["ovh"]["default"]
        ran = push({"ovh": {name: connection}}, "--json", *options)
        assert connection["application_secret"] not in ran.out + ran.err
        return ran.lines[0]["change"]

    assert (pushed("--dry-run"), stored(stack, f"ovh/{name}")) == ("created", None)
    assert stack.run(GET, connection=name)["error"]["code"] == "InvalidRequest"
    assert (pushed(), pushed()) == ("created", "unchanged")
    assert stack.run(GET, connection=name)["status"] == "SUCCEEDED"
    stack.clouds.ovh.state.auth.application_secret = "rotated-application-secret"
    assert pushed() == "updated"
    assert stack.run(GET, connection=name)["status"] == "SUCCEEDED"


def test_allow_limits_a_connection_and_outlives_a_push_without_it(stack, push, name):
    connection = stack.clouds.connections()["ovh"]["default"]
    push({"ovh": {name: connection | {"allow": ["ovh.*.get"]}}})
    assert "ovh.*.get" in push({"ovh": {name: connection}}).out
    assert stack.run(GET, connection=name)["status"] == "SUCCEEDED"
    assert stack.run(example_request("ovh.ip.move"), connection=name)["error"]["code"] == "AccessDenied"
    assert stack.clouds.ovh.effects == []


def test_certificate_files_are_inlined_and_never_printed(stack, push, save, name):
    authority = trustme.CA()
    client = authority.issue_cert("client.example.net")
    blobs = {"cacert": authority.cert_pem, "cert": client.cert_chain_pems[0], "key": client.private_key_pem}
    texts = {field: blob.bytes().decode().strip() for field, blob in blobs.items()}
    connection = stack.clouds.connections()["openstack"]["default"]
    files = {field: save(f"{field}.pem", text) for field, text in texts.items()}
    ran = push({"openstack": {name: connection | files}})
    assert (ran.out.split()[:3], ran.err) == (["✓", f"{STACK_NAME}/openstack/{name}", "created"], "")
    assert "BEGIN" not in ran.out
    assert stored(stack, f"openstack/{name}") == connection | texts


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cacert": "absent.pem"}, "cacert"),
        ({"cacert": "c.yaml"}, "not PEM"),
        ({"cacert": "-----BEGIN " + "A" * 70_000}, "64 KB"),
        ({"auth": {"password": "canary-password"}}, "auth_url"),
    ],
)
def test_one_bad_connection_stops_the_whole_push(stack, push, name, change, words):
    bad = stack.clouds.connections()["openstack"]["default"] | change
    ran = push({"aiven": {name: {"token": "canary-token"}}, "openstack": {name: bad}})
    assert (ran.status, stored(stack, f"aiven/{name}")) == (2, None)
    assert (words in ran.err, "canary" in ran.err) == (True, False)


def test_a_secret_that_awaits_deletion_stops_the_push_before_any_write(stack, push, name):
    stack.put_connection("aiven", name, {"token": "old"})
    stack.client("secretsmanager").delete_secret(SecretId=f"{STACK_NAME}/aiven/{name}")
    ran = push({"aiven": {f"{name}-2": {"token": "new"}, name: {"token": "new"}}})
    assert (ran.status, "restore-secret" in ran.err, stored(stack, f"aiven/{name}-2")) == (2, True, None)


def test_of_the_usual_places_only_defaults_go_unless_others_are_named(stack, outwait, home, save, name):
    cloud = stack.clouds.connections()["openstack"]["default"]
    save("clouds.yaml", {"clouds": {name: cloud, "production-admin": cloud}})
    ran = outwait("connections", "push", *IN_STACK)
    assert (ran.status, f"Left out openstack/{name}" in ran.err) == (2, True)
    assert outwait("connections", "push", f"openstack/{name}", *IN_STACK).status == 0
    assert (stored(stack, f"openstack/{name}"), stored(stack, "openstack/production-admin")) == (cloud, None)


def test_check_tries_the_stacks_secrets_but_not_its_roles_or_our_files(stack, outwait, name):
    by_path = stack.clouds.connections()["openstack"]["default"] | {"key": "client.key"}
    stack.put_connection("openstack", name, by_path)
    with serve(stack.clouds.aiven.handle) as origin:
        stack.put_connection("aiven", name, stack.clouds.aiven.connection(origin))
        ran = outwait(
            "connections", "check", f"aiven/{name}", f"openstack/{name}", "aws", *IN_STACK, "--json"
        )
    statuses = {each["connection"]: each["status"] for each in ran.lines}
    assert [statuses[each] for each in (f"aiven/{name}", f"openstack/{name}", "aws/default")] == [
        "ok",
        "failed",
        "untried",
    ]
    assert (ran.status, "cannot read a file" in ran.lines[1]["message"]) == (1, True)


def test_a_push_says_who_logs_in_and_goes_ahead_if_nobody_can(stack, push, name):
    connections = stack.clouds.connections()
    given = {provider: {name: connections[provider]["default"]} for provider in ("ovh", "openstack", "aws")}
    ran = push({**given, "aiven": {name: connections["aiven"]["default"] | {"token": "canary-token"}}})

    assert "to the account xx1111-ovh." in ran.out
    assert "Logged in as sandbox, to the project sandbox" in ran.out
    assert "logs in as the stack's roles" in ran.out
    assert f"aiven/{name} did not log in from this computer. AccessDenied" in ran.err
    assert (ran.status, "canary" in ran.out + ran.err, bool(stored(stack, f"aiven/{name}"))) == (
        0,
        False,
        True,
    )


@pytest.mark.parametrize("impersonate", [False, True])
def test_a_persons_login_is_never_pushed(stack, outwait, home, save, monkeypatch, impersonate):
    login = logins.user_login("https://gcp.sandbox.invalid", impersonate=impersonate)
    save("home/.config/gcloud/application_default_credentials.json", json.dumps(login))
    before = stored(stack, "gcp/default")

    named = outwait("connections", "push", "gcp", *IN_STACK)
    assert (named.status, "InvalidRequest: The connection gcp/default is a person's own" in named.err) == (
        2,
        True,
    )
    monkeypatch.setenv("AIVEN_TOKEN", stack.clouds.aiven.state.token)
    monkeypatch.setenv("AIVEN_WEB_URL", "https://aiven.sandbox.invalid")
    unnamed = outwait("connections", "push", *IN_STACK)
    assert (unnamed.status, "Left out gcp/default" in unnamed.err) == (0, True)
    assert stored(stack, "gcp/default") == before
