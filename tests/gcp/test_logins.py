import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from outwait_sandbox.clouds.faults import Fault
from outwait_sandbox.clouds.gcp import logins
from tests.support.one_tier import code


@pytest.fixture
def dev(dev):
    dev.add("a")
    dev.apply()
    dev.world.services = dev.world.cold_services()
    dev.cloud.calls.clear()
    return dev


def credentials(dev):
    return dev.world.connections["gcp"]["default"]["credentials"]


def go_keyless(dev, **options):
    origin = dev.world.clouds.origin(dev.cloud)
    dev.world.connections["gcp"]["default"] = dev.cloud.keyless_connection(origin, **options)


def login_paths(dev):
    return [call.request.url.path for call in dev.cloud.calls if "/compute/" not in call.request.url.path]


def test_one_login_serves_until_its_token_is_rejected(dev):
    dev.ok("hibernate")
    assert login_paths(dev) == [logins.KEY_PATH]
    dev.cloud.state.token_generation += 1
    dev.ok("wake")
    assert login_paths(dev) == [logins.KEY_PATH] * 2


@pytest.mark.parametrize("impersonate", [True, False])
def test_a_keyless_login_signs_with_the_session_and_fetches_no_credential_source(dev, impersonate):
    go_keyless(dev, impersonate=impersonate)
    dev.ok("hibernate")
    assert login_paths(dev) == [logins.EXCHANGE_PATH, *[logins.IMPERSONATION_PATH] * impersonate]
    assert (
        dev.world.services.aws_session().get_credentials().access_key
        in dev.cloud.calls[0].request.content.decode()
    )


def test_a_keyless_login_refuses_credentials_that_came_from_instance_metadata(dev):
    go_keyless(dev)
    dev.world.services.aws_session().get_credentials().method = "iam-role"
    assert (code(dev.run("hibernate")), dev.cloud.calls) == ("AccessDenied", [])


def test_a_role_that_may_not_impersonate_is_denied(dev):
    go_keyless(dev)
    dev.cloud.state.denied = {"iam.serviceAccounts.getAccessToken"}
    result = dev.run("hibernate")
    assert code(result) == "AccessDenied"
    assert "getAccessToken" in result["error"]["message"]


def test_another_accounts_key_is_denied_and_never_shown(dev):
    pem = rsa.generate_private_key(65537, 1024).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    credentials(dev)["private_key"] = pem.decode()
    result = dev.run("hibernate")
    assert code(result) == "AccessDenied"
    assert "Invalid JWT Signature" in result["error"]["message"]
    assert pem.decode().splitlines()[1] not in json.dumps(result) + dev.world.logs.getvalue()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"private_key": "not a key"}, "private_key"),
        ({"type": "authorized_user"}, "credentials"),
        ({"token_uri": "http://gcp.sandbox.invalid/token"}, "HTTPS"),
    ],
)
def test_unusable_credentials_are_refused_before_any_call(dev, change, named):
    credentials(dev).update(change)
    result = dev.run("hibernate")
    assert (code(result), dev.cloud.calls) == ("InvalidRequest", [])
    assert named in result["error"]["message"]


@pytest.mark.parametrize("keyless", [False, True])
def test_a_failing_login_is_retried_by_the_state_machine_and_not_by_sleeping(dev, keyless, monkeypatch):
    monkeypatch.setattr("google.auth._exponential_backoff.time", None)
    if keyless:
        go_keyless(dev)
    for status, body in ((503, ""), (200, "<html></html>"), (200, {}), (200, [])):
        dev.cloud.inject(Fault("answer", "/token", status=status, body=body))
    dev.ok("hibernate")
    assert dev.cloud.running() == set()
