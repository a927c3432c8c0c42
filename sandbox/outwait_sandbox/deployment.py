"""template.yaml, deployed into the emulator as `sam deploy` would."""

import asyncio
import io
import json
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import boto3
import httpx
from samtranslator.yaml_helper import yaml_parse

from outwait.errors import Internal
from outwait_cli.engine import seams
from outwait_cli.engine.engine import definition
from outwait_cli.stack_files import STACK_ROOT


@dataclass(frozen=True)
class Deployment:
    outputs: dict[str, str]
    # Physical ids by logical id.
    resources: dict[str, str]
    # Each schedule's time zone, by logical id. It is kept here because the emulator drops it.
    schedule_zones: dict[str, str]


def emulate(request: httpx.Request) -> httpx.Response:
    """Answer as AWS would, with no socket."""
    app = seams.emulator_app()

    async def exchange() -> httpx.Response:
        response = await httpx.ASGITransport(app).handle_async_request(request)
        await response.aread()
        # CloudFormation answers first, and deploys in a task of its own.
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return response

    return asyncio.run(exchange())


def deploy(session: boto3.Session, name: str, parameters: Mapping[str, str]) -> Deployment:
    cloudformation, template = session.client("cloudformation"), _packaged(session)
    cloudformation.create_stack(
        StackName=name,
        TemplateBody=json.dumps(template),
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    )
    stack = cloudformation.describe_stacks(StackName=name)["Stacks"][0]
    while stack["StackStatus"].endswith("IN_PROGRESS"):
        stack = cloudformation.describe_stacks(StackName=name)["Stacks"][0]
    if stack["StackStatus"] != "CREATE_COMPLETE":
        events = cloudformation.describe_stack_events(StackName=name)["StackEvents"]
        reasons = [
            event.get("ResourceStatusReason") for event in events if "FAILED" in event["ResourceStatus"]
        ]
        raise Internal(f"template.yaml did not deploy into the emulator: {reasons}")
    resources = cloudformation.list_stack_resources(StackName=name)["StackResourceSummaries"]
    return Deployment(
        {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]},
        {resource["LogicalResourceId"]: resource["PhysicalResourceId"] for resource in resources},
        dict(_schedule_zones(template, parameters)),
    )


def _schedule_zones(template: dict[str, Any], parameters: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for logical_id, resource in template["Resources"].items():
        if resource["Type"] == "AWS::Scheduler::Schedule":
            zone = resource["Properties"].get("ScheduleExpressionTimezone", "UTC")
            yield logical_id, zone if isinstance(zone, str) else parameters[zone["Ref"]]


def _packaged(session: boto3.Session) -> dict[str, Any]:
    """The template with its local paths uploaded. Handlers run in process, so no layer is built."""
    template: dict[str, Any] = yaml_parse((STACK_ROOT / "template.yaml").read_text(encoding="utf-8"))
    s3 = session.client("s3")
    # Bucket names are global, even among the emulator's accounts.
    bucket = f"outwait-artifacts-{uuid.uuid4().hex}"
    s3.create_bucket(Bucket=bucket)
    for resource in template["Resources"].values():
        properties = resource.get("Properties", {})
        for field in {"CodeUri", "ContentUri", "DefinitionUri"} & properties.keys():
            path = properties[field]
            is_asl = field == "DefinitionUri"
            body = (
                definition(path.split("/")[-1].removesuffix(".asl.yaml")).encode()
                if is_asl
                else _zipped(path)
            )
            s3.put_object(Bucket=bucket, Key=path, Body=body)
            properties[field] = f"s3://{bucket}/{path}"
    return template


def _zipped(folder: str) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in (STACK_ROOT / folder).glob("*.py"):
            archive.writestr(file.name, file.read_bytes())
    return packed.getvalue()
