"""Credentials are found where each provider's own tools keep them."""

import subprocess
import sys

import pytest

from outwait.errors import InvalidRequest
from outwait_cli.credentials import discover

KEYS = {"application_key": "ak", "application_secret": "as", "consumer_key": "ck"}
OVH_CONF = (
    "[default]\nendpoint=ovh-ca\n[ovh-ca]\napplication_key=ak\napplication_secret=as\nconsumer_key=ck\n"
)
AUTH = {"auth_url": "https://keystone.example.net/v3", "username": "ops", "project_name": "dev"}
CLOUD = {"auth": AUTH | {"password": "0123"}}
PROFILES = (
    "[default]\nprofile=work\n[ovh-eu]\napplication_key=other\napplication_secret=other\nconsumer_key=other\n"
    "[profile:work]\nendpoint=ovh-ca\napplication_key=ak\napplication_secret=as\nconsumer_key=ck\n"
    "[profile:lab]\nendpoint=ovh-us\nclient_id=id\nclient_secret=s\n"
)
CLIENT = {"client_id": "id", "client_secret": "s"}
ADC = "home/.config/gcloud/application_default_credentials.json"
GOOGLE_KEY = '{"type": "service_account"}'

CASES = {
    "OVH_*": (
        {},
        {"OVH_ENDPOINT": "ovh-us", **{f"OVH_{name.upper()}": value for name, value in KEYS.items()}},
        "ovh/default",
        {"endpoint": "ovh-us", **KEYS},
    ),
    "OVH's OAuth2": (
        {},
        {"OVH_CLIENT_ID": "id", "OVH_CLIENT_SECRET": "s"},
        "ovh/default",
        {"endpoint": "ovh-eu", "client_id": "id", "client_secret": "s"},
    ),
    **{
        path: ({path: OVH_CONF}, {}, "ovh/default", {"endpoint": "ovh-ca", **KEYS})
        for path in ("ovh.conf", "home/.ovh.conf", "etc/ovh.conf")
    },
    **{
        f"ovh.conf with {form}": ({"ovh.conf": text}, {}, "ovh/default", {"endpoint": "ovh-ca", **KEYS})
        for form, text in {
            "other line ends": "\ufeff" + OVH_CONF.replace("\n", "\r"),
            "comments": OVH_CONF.replace("\n", " ; why\n"),
            "quotes": OVH_CONF.replace("=ovh-ca", ' = "ovh-ca"').replace("=ck", "='ck'"),
            "an indented key": OVH_CONF.replace("consumer", "  consumer"),
        }.items()
    },
    "variables over the nearer ovh.conf over the farther": (
        {"etc/ovh.conf": OVH_CONF, "ovh.conf": "[ovh-ca]\nconsumer_key=near\napplication_key=near"},
        {"OVH_CONSUMER_KEY": "variable", "OVH_APPLICATION_KEY": ""},
        "ovh/default",
        {**KEYS, "endpoint": "ovh-ca", "application_key": "near", "consumer_key": "variable"},
    ),
    "a section of ovh.conf by its name": (
        {"ovh.conf": OVH_CONF},
        {"OVH_ENDPOINT": "ovh-eu"},
        "ovh/ovh-ca",
        {"endpoint": "ovh-ca", **KEYS},
    ),
    **{
        case: ({"ovh.conf": PROFILES}, variables, connection, expected)
        for case, variables, connection, expected in [
            ("the profile that ovh.conf chooses", {}, "ovh/default", {"endpoint": "ovh-ca", **KEYS}),
            ("OVH_PROFILE first", {"OVH_PROFILE": "lab"}, "ovh/default", {"endpoint": "ovh-us", **CLIENT}),
            ("a profile by its name", {}, "ovh/lab", {"endpoint": "ovh-us", **CLIENT}),
            (
                "the profile named default is none",
                {"OVH_PROFILE": "default"},
                "ovh/default",
                {"endpoint": "ovh-eu", **dict.fromkeys(KEYS, "other")},
            ),
            (
                "variables over a profile",
                {"OVH_ENDPOINT": "ovh-us", "OVH_CONSUMER_KEY": "new"},
                "ovh/default",
                {"endpoint": "ovh-us", **KEYS, "consumer_key": "new"},
            ),
            (
                "a client in variables over keys in the file",
                {"OVH_CLIENT_ID": "id", "OVH_CLIENT_SECRET": "s"},
                "ovh/default",
                {"endpoint": "ovh-ca", **CLIENT},
            ),
            (
                "keys in variables over a client in the file",
                {"OVH_PROFILE": "lab", **{f"OVH_{name.upper()}": value for name, value in KEYS.items()}},
                "ovh/default",
                {"endpoint": "ovh-us", **KEYS},
            ),
        ]
    },
    "no keys for another endpoint": ({"ovh.conf": OVH_CONF}, {"OVH_ENDPOINT": "ovh-eu"}, "ovh/default", None),
    **{
        path: ({path: {"clouds": {"lab": CLOUD}}}, {}, "openstack/default", CLOUD)
        for path in ("clouds.yaml", "home/.config/openstack/clouds.yml", "etc/openstack/clouds.yaml")
    },
    "no default among several clouds": (
        {"clouds.yaml": {"clouds": {"lab": CLOUD, "prod": {}}}},
        {},
        "openstack/default",
        None,
    ),
    "OS_CLOUD, OS_CLIENT_CONFIG_FILE and secure.yaml": (
        {
            "mine.yaml": {"clouds": {"prod": {}, "lab": {"auth": AUTH}}},
            "secure.yaml": "clouds: {lab: {auth: {password: 0123}}}",
        },
        {"OS_CLOUD": "lab", "OS_CLIENT_CONFIG_FILE": "mine.yaml", "OS_REGION_NAME": "Two"},
        "openstack/default",
        CLOUD | {"region_name": "Two"},
    ),
    "a dashboard's file, with the password in a variable": (
        {"clouds.yaml": {"clouds": {"openstack": {"auth": AUTH}}}},
        {"OS_PASSWORD": "0123"},
        "openstack/default",
        CLOUD,
    ),
    "an openrc file": (
        {},
        {**{f"OS_{name.upper()}": value for name, value in CLOUD["auth"].items()}, "OS_CACERT": "ca.pem"},
        "openstack/default",
        CLOUD | {"cacert": "ca.pem"},
    ),
    "AIVEN_AUTH_TOKEN": (
        {"home/.config/aiven/aiven-credentials.json": '{"auth_token": "saved"}'},
        {"AIVEN_AUTH_TOKEN": "t", "AIVEN_WEB_URL": "https://api.example.net/"},
        "aiven/default",
        {"token": "t", "endpoint": "https://api.example.net/v1"},
    ),
    "AIVEN_TOKEN": (
        {"home/.config/aiven/aiven-credentials.json": '{"auth_token": "saved"}'},
        {"AIVEN_TOKEN": "t"},
        "aiven/default",
        {"token": "t"},
    ),
    "gcloud's file": ({ADC: GOOGLE_KEY}, {}, "gcp/default", {"credentials": {"type": "service_account"}}),
    "CLOUDSDK_CONFIG": ({ADC: GOOGLE_KEY}, {"CLOUDSDK_CONFIG": "elsewhere"}, "gcp/default", None),
    "avn user login": (
        {"home/.config/aiven/aiven-credentials.json": '{"auth_token": "saved"}'},
        {},
        "aiven/default",
        {"token": "saved"},
    ),
    "GOOGLE_APPLICATION_CREDENTIALS": (
        {"key.json": GOOGLE_KEY, ADC: '{"type": "authorized_user"}'},
        {"GOOGLE_APPLICATION_CREDENTIALS": "key.json"},
        "gcp/default",
        {"credentials": {"type": "service_account"}},
    ),
}


@pytest.fixture
def find(home, save, monkeypatch):
    def find(files, variables, connection):
        for path, content in files.items():
            save(path, content)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return discover().fetch(*connection.split("/"))

    return find


@pytest.mark.parametrize("case", CASES)
def test_what_is_found(find, case):
    *given, expected = CASES[case]
    assert find(*given) == expected


@pytest.mark.parametrize(
    ("files", "variables", "connection", "words"),
    [
        ({"ovh.conf": "[ovh-eu]\ncanary-without-a-key"}, {}, "ovh/default", "ovh.conf, line 2"),
        ({"ovh.conf": "[a]\nk=canary\nk=canary"}, {}, "ovh/default", "ovh.conf, line 3"),
        ({"clouds.yaml": "clouds:\n  a: !canary b"}, {}, "openstack/default", "clouds.yaml, line 2"),
        ({"clouds.yaml": "clouds: [canary]"}, {}, "openstack/default", "clouds.yaml, line 1"),
        ({"clouds.yaml": "clouds: {lab: {}}"}, {"OS_CLOUD": "lba"}, "openstack/default", "'lba'"),
        ({"ovh.conf": PROFILES}, {"OVH_PROFILE": "wrok"}, "ovh/default", "'wrok' is not in ovh.conf"),
        ({"ovh.conf": OVH_CONF}, {"OVH_ACCESS_TOKEN": "canary"}, "ovh/default", "OVH_ACCESS_TOKEN"),
        ({}, {"OS_CLIENT_CONFIG_FILE": "absent.yaml"}, "openstack/default", "absent.yaml"),
        ({"clouds.yaml": "clouds: {lab: canary}"}, {}, "openstack/default", "entry lab"),
        (
            {"clouds.yaml": "clouds: {lab: {regions: [{auth: canary}]}}"},
            {},
            "openstack/lab",
            "Invalid region",
        ),
        (
            {"clouds.yaml": "clouds: {lab: {regions: [One]}}"},
            {"OS_REGION_NAME": "Two"},
            "openstack/default",
            "Valid choices are One",
        ),
        (
            {"clouds.yaml": "clouds: {lab: {compute_region_name: Two}}"},
            {},
            "openstack/lab",
            "another for Octavia",
        ),
        (
            {
                "clouds.json": '{"clouds": {"lab": {"password": "canary"},}}',
                "etc/openstack/clouds.yaml": {"clouds": {"lab": CLOUD}},
            },
            {},
            "openstack/lab",
            "clouds.json: the openstack command cannot read this file",
        ),
        ({}, {"GOOGLE_APPLICATION_CREDENTIALS": "absent.json"}, "gcp/default", "absent.json"),
        (
            {},
            {"GOOGLE_APPLICATION_CREDENTIALS": '{"private_key": "canary"}'},
            "gcp/default",
            "name of a file",
        ),
    ],
)
def test_a_broken_file_is_named_but_not_quoted(find, files, variables, connection, words):
    with pytest.raises(InvalidRequest) as refusal:
        find(files, variables, connection)
    assert words in refusal.value.message
    assert "canary" not in refusal.value.message + refusal.value.hint


def test_two_aiven_tokens_that_differ_are_pointed_out(find, capsys):
    found = find({}, {"AIVEN_AUTH_TOKEN": "canary-1", "AIVEN_TOKEN": "canary-2"}, "aiven/default")

    warning = capsys.readouterr().err
    assert (found, "differ" in warning, "canary" in warning) == ({"token": "canary-1"}, True, False)


def test_a_faulty_entry_of_clouds_yaml_stops_no_other(find):
    assert find({"clouds.yaml": {"clouds": {"old": "text", "lab": CLOUD}}}, {}, "openstack/lab") == CLOUD


def test_variables_leave_alone_an_entry_that_os_cloud_does_not_name(find):
    files = {"clouds.yaml": {"clouds": {"lab": CLOUD, "prod": CLOUD}}}

    assert find(files, {"OS_CLOUD": "lab", "OS_PROJECT_NAME": "toys"}, "openstack/prod") == CLOUD
    assert find({}, {}, "openstack/lab")["auth"]["project_name"] == "toys"


def test_an_entry_keeps_outwaits_own_keys_and_loses_unused_secrets(find):
    own = {"allow": ["cluster.*"], "allow_http": True, "alow": []}
    entry = {"auth": CLOUD["auth"] | {"application_credential_secret": "canary", "token": "canary"}, **own}

    assert find({"clouds.yaml": {"clouds": {"lab": entry}}}, {}, "openstack/lab") == CLOUD | own


def test_a_library_is_loaded_only_for_those_who_use_it(home):
    program = (
        "import sys, pathlib, outwait_cli.main, outwait_cli.credentials.openstack as openstack\n"
        "from outwait.providers import NAMES\n"
        "openstack.SYSTEM_FOLDER = pathlib.Path('etc')\n"
        "[outwait_cli.credentials.discover().names(name) for name in NAMES]\n"
        "print(*{'openstack', 'botocore', 'awscrt', 'google.auth.compute_engine'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
