"""For the same files and variables, Outwait sends Keystone the login that openstacksdk sends."""

import argparse
import importlib
import json

import httpx
import pytest
import yaml
from openstack.config import loader

from outwait.connections import Connections
from outwait.errors import InvalidRequest
from outwait.providers.openstack.connection import OpenStackConnection
from outwait.redaction import Redactor
from outwait_cli.credentials import discover, openstack
from outwait_sandbox.clouds.server import serve

DOMAINS = "user_domain_name: Default, project_domain_name: Default"
NO_DOMAIN = "auth_url: URL, username: ops, password: pw, project_name: lab"
USER = f"{NO_DOMAIN}, {DOMAINS}"
CREDENTIAL = "application_credential_id: old, application_credential_secret: leftover"
OPENRC = {
    "OS_AUTH_URL": "URL",
    "OS_USERNAME": "ops",
    "OS_PASSWORD": "p{w}",
    "OS_PROJECT_NAME": "dev",
    "OS_USER_DOMAIN_NAME": "corp",
    "OS_PROJECT_DOMAIN_ID": "default",
}
LEFTOVER = {"OS_APPLICATION_CREDENTIAL_ID": "old", "OS_APPLICATION_CREDENTIAL_SECRET": "leftover"}
LAB = {"OS_CLOUD": "lab"}

# By name: the entry `lab` of clouds.yaml, and the variables.
ENTRIES = {
    "a password": f"auth: {{{USER}}}",
    "an application credential": f"auth_type: v3applicationcredential, auth: {{auth_url: URL, {CREDENTIAL}}}",
    "auth_type over a leftover credential": f"auth_type: password, {CREDENTIAL}, auth: {{{USER}}}",
    "a domain beside auth": f"user_domain_name: corp, auth: {{{USER}}}",
    "a project beside auth": f"project_name: dev, auth: {{{USER}}}",
    "a user beside auth": f"username: admin, auth: {{{USER}}}",
    "a tenant beside auth": f"tenant_name: dev, auth: {{{USER}}}",
    "dashes in keys": f"user-domain-name: corp, auth: {{{USER}}}",
    "one domain for both": f"auth: {{{NO_DOMAIN}, domain_name: corp}}",
    "a dashboard's regions": f"regions: [Two], interface: internal, auth: {{{USER}}}",
    "a region's values": f"regions: [{{name: A, values: {{auth: {{project_name: a}}}}}}], auth: {{{USER}}}",
}
FORMS = {
    **{name: (entry, LAB) for name, entry in ENTRIES.items()},
    "an openrc": (None, OPENRC),
    "an openrc after another": (None, {**LEFTOVER, **OPENRC, "OS_AUTH_TYPE": "password"}),
    "an openrc with no auth type after another": (None, LEFTOVER | OPENRC),
    "a credential's openrc": (
        None,
        {"OS_AUTH_URL": "URL", "OS_AUTH_TYPE": "v3applicationcredential", **LEFTOVER},
    ),
    "an openrc beside an entry that is not chosen": (ENTRIES["a password"], OPENRC),
    "a leftover credential beside an entry": (ENTRIES["a password"], LAB | LEFTOVER),
    "a project over the entry's": (ENTRIES["a password"], LAB | {"OS_PROJECT_NAME": "dev"}),
    "a tenant over the entry's": (ENTRIES["a password"], LAB | {"OS_TENANT_NAME": "dev"}),
    "a project's name beside the entry's id": (
        f"auth: {{{USER}, project_id: a1}}",
        LAB | {"OS_PROJECT_NAME": "dev"},
    ),
    "a whole openrc over the entry": (ENTRIES["a password"], LAB | OPENRC),
    "a region chosen by variable": (
        f"regions: [One, Two], auth: {{{USER}}}",
        LAB | {"OS_REGION_NAME": "Two"},
    ),
    "a region for each service": (
        f"compute_region_name: Two, load_balancer_region_name: Two, auth: {{{USER}}}",
        LAB,
    ),
    "a vendor's profile": ("profile: corp, auth: {username: ops, password: pw, project_name: dev}", LAB),
}
VENDORS = f"public-clouds: {{corp: {{regions: [Far], auth: {{auth_url: URL, {DOMAINS}}}}}}}"


@pytest.fixture
def keystone():
    """It records each login, and refuses it."""
    logins = []

    def refuse(request):
        if request.method == "POST":
            logins.append(json.loads(request.content)["auth"])
        return httpx.Response(401 if request.method == "POST" else 404, json={})

    with serve(refuse) as origin:
        yield f"{origin}/v3", logins


@pytest.fixture
def prepare(home, save, monkeypatch, keystone):
    def prepare(entry, variables):
        if entry:
            save("clouds.yaml", f"clouds: {{lab: {{{entry}}}}}".replace("URL", repr(keystone[0])))
        save("clouds-public.yaml", VENDORS.replace("URL", repr(keystone[0])))
        for name, value in variables.items():
            monkeypatch.setenv(name, value.replace("URL", keystone[0]))

    return prepare


def as_openstacksdk():
    """Logs in the way that openstacksdk offers to commands, in which variables are the options' defaults."""
    files = {
        kind: [f"{stem}.yaml"]
        for kind, stem in (("config_files", "clouds"), ("vendor_files", "clouds-public"))
    }
    config, parser = loader.OpenStackConfig(**files, secure_files=[]), argparse.ArgumentParser()
    config.register_argparse_arguments(parser, [])
    # Like the `openstack` command, give this option no default that would override the entry.
    parser.set_defaults(os_interface=None)
    cloud = config.get_one_cloud_osc(argparse=parser.parse_args([]))
    with pytest.raises(Exception, match="401"):
        cloud.get_session().get_token()
    return cloud.get_region_name("compute") or None, cloud.get_interface("compute")


def ours():
    return Connections(discover(), Redactor()).load(OpenStackConnection, "default")


@pytest.mark.parametrize("form", FORMS)
def test_the_login_region_and_interface_are_those_of_openstacksdk(outwait, prepare, keystone, form):
    prepare(*FORMS[form])

    place = as_openstacksdk()
    outwait("connections", "check", "openstack/default", "--local")

    theirs, sent = keystone[1]
    assert (sent, (ours().region_name, ours().interface)) == (theirs, place)


@pytest.mark.parametrize("form", ENTRIES)
def test_an_entry_means_the_same_in_a_connections_file(outwait, prepare, save, keystone, form):
    prepare(*FORMS[form])
    entry = yaml.safe_load(f"{{{ENTRIES[form]}}}".replace("URL", repr(keystone[0])))

    place = as_openstacksdk()
    outwait("connections", "check", "--connections", save("c.yaml", {"openstack": {"default": entry}}))

    theirs, sent = keystone[1]
    connection = OpenStackConnection.model_validate(entry)
    assert (sent, (connection.region_name, connection.interface)) == (theirs, place)


def test_a_profile_that_openstacksdk_ships_is_known(prepare):
    prepare("profile: switchengines, auth: {username: ops, password: pw, project_name: dev}", LAB)

    assert (ours().auth.auth_url, ours().region_name) == ("https://keystone.cloud.switch.ch:5000/v3", "LS")


def test_a_profile_that_cannot_be_fetched_is_named_as_the_cause(prepare):
    with serve(lambda request: httpx.Response(200, text="A portal's page")) as origin:
        prepare(f"profile: '{origin}'", LAB)
        with pytest.raises(InvalidRequest, match="could not be fetched"):
            ours()


def test_with_identity_version_3_a_projects_domain_is_the_default_and_not_the_users(prepare):
    prepare(None, {**OPENRC, "OS_PROJECT_DOMAIN_ID": "", "OS_IDENTITY_API_VERSION": "3"})

    assert (ours().auth.user_domain_name, ours().auth.project_domain_id) == ("corp", "default")


@pytest.mark.parametrize(
    ("entry", "variables", "words"),
    [
        (
            None,
            {**OPENRC, **LEFTOVER, "OS_PASSWORD": "", "OS_AUTH_TYPE": "password"},
            "password: is required",
        ),
        (None, {**OPENRC, **LEFTOVER, "OS_PASSWORD": ""}, "password: is required"),
        (None, {**OPENRC, "OS_AUTH_TYPE": "v3applicationcredential"}, "application_credential_secret"),
        (None, {**OPENRC, "OS_AUTH_TYPE": "v3oidcpassword"}, "auth_type: must be"),
        (None, {**OPENRC, "OS_TRUST_ID": "t"}, "trust_id: is not supported"),
        (None, {**OPENRC, "OS_SYSTEM_SCOPE": "all"}, "system_scope: is not supported"),
        (None, {**OPENRC, "OS_SERVICE_PROVIDER": "far"}, "service_provider: is not supported"),
        ("profile: nobody, auth: {username: ops}", LAB, "profile: gave no auth_url"),
    ],
)
@pytest.mark.filterwarnings("ignore:Couldn't find the vendor profile")
def test_a_login_that_outwait_cannot_make_is_refused_and_never_replaced(prepare, entry, variables, words):
    prepare(entry, variables)

    with pytest.raises(InvalidRequest, match=words):
        ours()


def test_files_are_looked_for_where_openstacksdk_looks(home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    monkeypatch.setattr(openstack, "SYSTEM_FOLDER", loader.UNIX_SITE_CONFIG_HOME)
    monkeypatch.setattr("os.access", lambda *_: True)
    # The loader makes its list as it is imported.
    fresh = importlib.util.module_from_spec(loader.__spec__)
    loader.__spec__.loader.exec_module(fresh)

    assert [str(tmp_path / path) for path in openstack._files("clouds")] == fresh.CONFIG_FILES
