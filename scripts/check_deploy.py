"""Refuse a deploy that would fail or mislead, before anything is created. It takes `sam deploy`'s options.

`make deploy` runs it with the SAM CLI's Python, so that SAM itself reads the options and samconfig.toml.
"""

import logging
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from samtranslator.yaml_helper import yaml_parse

from outwait.clusters.zones import parse_zone

TEMPLATE = Path(__file__).resolve().parents[1] / "template.yaml"
# A function's name may have 64 characters, and the longest is the stack's name with "-find-due".
_STACK_NAME = re.compile("[A-Za-z][A-Za-z0-9-]{0,54}")
_FAILED_CREATES = ("ROLLBACK_COMPLETE", "ROLLBACK_FAILED")
_VPC = ("VpcSubnetIds", "VpcSecurityGroupIds")


@dataclass(frozen=True)
class Deployed:
    """The stack as it is now. It has no status if it does not exist."""

    status: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    # Why AWS could not be asked about it.
    error: str | None = None


def read_stack(name: str) -> Deployed:
    """It uses boto3's default session, to which SAM has given its profile and region."""
    try:
        (stack,) = boto3.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
    except (BotoCoreError, ClientError) as error:
        return Deployed() if "does not exist" in str(error) else Deployed(error=str(error))
    # A change set that was declined leaves an empty stack, and SAM keeps none of its parameters.
    if stack["StackStatus"] == "REVIEW_IN_PROGRESS":
        return Deployed()
    kept = {each["ParameterKey"]: each.get("ParameterValue", "") for each in stack.get("Parameters", [])}
    return Deployed(stack["StackStatus"], kept)


def problems(name: str, given: Mapping[str, str], deployed: Deployed) -> Iterator[str]:
    """A parameter that is not given keeps its deployed value or, failing that, takes its default."""
    declared = yaml_parse(TEMPLATE.read_text(encoding="utf-8"))["Parameters"]
    if not _STACK_NAME.fullmatch(name):
        yield f"STACK: {name!r} must be up to 55 letters, digits and hyphens, and begin with a letter."
    if deployed.status in _FAILED_CREATES:
        yield (
            f"The first deploy of {name} failed, and CloudFormation cannot update what it left. Find the "
            f"cause in the stack's events, and run `.tools/sam/bin/sam delete --stack-name {name}`."
        )
    for unknown in sorted(given.keys() - declared.keys()):
        # SAM would leave it out without a word.
        (nearest,) = get_close_matches(unknown, declared, n=1, cutoff=0)
        yield f"{unknown}: there is no such parameter; did you mean {nearest}?"
    defaults = {key: str(each["Default"]) for key, each in declared.items() if "Default" in each}
    values = {**defaults, **deployed.parameters, **given}
    for key in declared:
        if key in values and (fault := _fault(key, values[key], declared[key])):
            yield f"{key}{'' if key in given else ' (kept from the last deploy)'}: {fault}"
    if deployed.error:
        # Without the values that the stack has, the rest cannot be judged.
        yield f"Cannot read the stack {name}: {deployed.error}. Check AWS_PROFILE and AWS_DEFAULT_REGION."
    else:
        yield from _faults_together(values)


def _fault(key: str, value: str, declared: Mapping[str, Any]) -> str | None:
    if key == "TimeZone":
        try:
            spelling = parse_zone(value).key
        except ValueError as error:
            return str(error)
        if spelling != value:
            return f"Scheduler needs the exact spelling of {value!r}, which is {spelling}."
    allowed = [str(each) for each in declared.get("AllowedValues", ())]
    if allowed and value not in allowed:
        return f"{value!r} must be one of {', '.join(allowed)}."
    members = value.split(",") if declared["Type"] == "CommaDelimitedList" else [value]
    if len(members) > 1 and not all(member.strip() for member in members):
        return f"{value!r} has a comma too many."
    if not all(re.fullmatch(declared.get("AllowedPattern", ".*"), member) for member in members):
        return f"{value!r} {declared['ConstraintDescription']}."
    return None


def _faults_together(values: Mapping[str, str]) -> Iterator[str]:
    if "TimeZone" not in values:
        yield 'TimeZone: a first deploy needs it, as in PARAMETERS="TimeZone=Europe/Paris".'
    if values["WakeHour"] == values["HibernateHour"]:
        yield f"WakeHour and HibernateHour would both be {values['WakeHour']}. They must differ."
    for present, absent in (_VPC, _VPC[::-1]):
        if values[present].strip() and not values[absent].strip():
            yield (
                f"{absent}: it would be empty, with {present} set to {values[present]}. "
                f'Give both, or clear both with PARAMETERS="{present}= {absent}=".'
            )


def main() -> int:
    import click
    from samcli.commands.deploy.command import cli as sam_deploy

    # Importing SAM turns on botocore's notes about where it found credentials.
    logging.disable(logging.INFO)
    try:
        with sam_deploy.make_context("deploy", sys.argv[1:], parent=click.Context(click.Group())) as sam:
            name, given = sam.params["stack_name"], sam.params["parameter_overrides"]
    except click.ClickException as error:
        found = [error.format_message()]
    else:
        found = list(problems(name, given or {}, read_stack(name)))
    if found:
        print(*found, "Nothing was deployed.", sep="\n", file=sys.stderr)
    return 2 if found else 0


if __name__ == "__main__":
    sys.exit(main())
