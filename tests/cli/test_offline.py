import json

import jsonschema
import pytest
from typer.main import get_command

from outwait.registry import OPERATIONS
from outwait_cli.documents.reference import example_request
from outwait_cli.main import app
from outwait_cli.stack_files import STACK_ROOT

GROUP = {"provider": "aws", "kind": "asg", "region": "eu-west-1", "names": ["workers"]}
MACHINES = {"provider": "aws", "region": "eu-west-1", "tags": {"env": {"present": True}}}


def command_paths(command, path=()):
    yield path
    for name, child in getattr(command, "commands", {}).items():
        yield from command_paths(child, (*path, name))


@pytest.mark.parametrize("path", list(command_paths(get_command(app))), ids=" ".join)
def test_every_help_has_an_example_with_real_options(outwait, path):
    ran = outwait(*path, "--help")
    example = ran.out.partition("Example")[2].splitlines()[1].split()
    assert example[: len(path) + 1] == ["outwait", *path]
    assert outwait(*example[1:], "--help").status == 0


@pytest.mark.parametrize("name", get_command(app).commands)
def test_a_command_that_is_built_alone_is_the_same_as_among_the_others(outwait, capsys, name):
    with pytest.raises(SystemExit):
        app([name, "--help"], prog_name="outwait")
    among_the_others = capsys.readouterr().out
    assert outwait(name, "--help").out == among_the_others != ""


def test_a_mistyped_command_is_still_compared_with_all_of_them(outwait):
    ran = outwait("clustr", "list")
    assert (ran.status, "'cluster'" in ran.err) == (2, True)


def test_version(outwait):
    assert outwait("--version").out.startswith("outwait 1.")


def test_shell_completion_offers_operations(outwait, monkeypatch):
    monkeypatch.setenv("_OUTWAIT_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "outwait operations ovh.ip.m")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert outwait().out.split() == ["ovh.ip.move"]


def test_validate_takes_requests_and_definitions(outwait, save):
    events = [STACK_ROOT / "events" / f"{name}.json" for name in OPERATIONS]
    ran = outwait("validate", *events, save("shop.yaml", example_request("cluster.apply")["cluster"]))
    assert (ran.status, ran.out) == (0, f"✓ Valid: {len(events)} requests and 1 cluster.\n")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"name": "dev"}, "tiers: is required"),
        ({"ip": "192.0.2.7"}, "operation: is required"),
        ([[]], "one JSON object"),
    ],
)
def test_validate_names_what_is_missing(outwait, document, message):
    ran = outwait("validate", "-", stdin=document)
    assert (ran.status, message in ran.err) == (2, True)


def test_operations_are_listed_and_described(outwait):
    assert [line.split()[0] for line in outwait("operations").out.splitlines()] == list(OPERATIONS)
    assert "nexthop" in outwait("operations", "ovh.ip.move").out
    described = outwait("operations", "--json").lines
    assert [operation["name"] for operation in described] == list(OPERATIONS)
    for operation in described:
        assert all(field["description"] for field in operation["fields"]), operation["name"]
    ran = outwait("operations", "ovh.ip.mov")
    assert (ran.status, "did you mean 'ovh.ip.move'" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("subject", "takes"),
    [
        ((), "move all cluster"),
        (["request"], "move all"),
        (["cluster"], "cluster"),
        (["ovh.ip.move"], "move"),
    ],
)
def test_the_schema_takes_what_outwait_takes(outwait, subject, takes):
    move, cluster = example_request("ovh.ip.move"), example_request("cluster.apply")["cluster"]
    documents = {
        "move": move,
        "all": [example_request(name) for name in OPERATIONS],
        "cluster": cluster,
        "another operation's field": move | {"operation": "ovh.ip.park"},
        "a tier's typo": cluster | {"tiers": [{"provider": "openstack", "tag": ["dev"]}]},
    }
    validator = jsonschema.Draft202012Validator(json.loads(outwait("schema", *subject).out))
    assert [name for name, document in documents.items() if validator.is_valid(document)] == takes.split()


@pytest.mark.parametrize(
    ("tier", "is_valid"),
    [
        (GROUP, True),
        ({"together": [GROUP, MACHINES]}, True),
        (MACHINES | {"kind": "vm", "exclude": ["bastion"], "hourly_cost": 1.5}, True),
        (GROUP | {"kind": "ags"}, False),
        (GROUP | {"infra_id": "dev-x7k2p"}, False),
        (MACHINES | {"tags": {"env": {"present": False}}}, False),
        ({"together": []}, False),
        ({"together": [GROUP, {"together": [GROUP, MACHINES]}]}, False),
    ],
)
def test_the_schema_and_validate_agree_about_tiers(outwait, tier, is_valid):
    cluster = {"name": "shop", "tiers": [tier]}
    validator = jsonschema.Draft202012Validator(json.loads(outwait("schema", "cluster").out))
    assert validator.is_valid(cluster) == is_valid
    assert outwait("validate", "-", stdin=cluster).status == (0 if is_valid else 2)


def test_no_color_turns_every_style_off(outwait, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[" in outwait("operations").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in outwait("operations").out
