"""One harmless read for each provider, through the client that operations use. Each says what it saw."""

from collections.abc import Callable
from typing import Any

from pydantic import RootModel

from outwait.context import Context
from outwait.errors import AccessDenied, InvalidRequest, Transient
from outwait_cli.rendering.words import counted, some_names


def _ovh(context: Context, name: str) -> str:
    from outwait.providers.ovh.client import OvhClient, checked

    reply = OvhClient(context, name).send("GET", "/ip")
    # OVHcloud weighs a caller's rights only after it has accepted the credentials.
    if reply.status == 403 and any(
        word in reply.response.text for word in ("NOT_GRANTED_CALL", "unauthorizedActionsByIAM")
    ):
        return "Logged in. It may not list IPs, which no operation needs."
    return f"Sees {counted(len(checked(reply).parse(RootModel[list[str]]).root), 'IP block')}."


def _openstack(context: Context, name: str) -> str:
    """A cloud may lack one of the two services, and a credential may be meant for only one."""
    from outwait.providers.openstack import keystone
    from outwait.providers.openstack.connection import OpenStackConnection
    from outwait.providers.openstack.nova import Nova
    from outwait.providers.openstack.octavia import LISTENERS, Octavia

    connection = context.connection(OpenStackConnection, name)
    api = context.api("Keystone", connection, connection.tls)
    login = context.login(connection, lambda: keystone.log_in(api, connection.auth, context.now()))
    regions = {each.region_id or each.region for service in login.catalog for each in service.endpoints}
    needs_region = not connection.region_name and len(regions) > 1
    region = min(filter(None, regions)) if needs_region else None
    seen, refusals = [], []
    for kind, path in ((Nova, "/servers/detail"), (Octavia, LISTENERS)):
        service = kind(context, name, region)
        try:
            service.call("GET", path, params={"limit": 1})
            seen.append(f"{service.name} answers{f' in {service.region}' if service.region else ''}.")
        except (AccessDenied, InvalidRequest) as refusal:
            refusals.append(refusal)
    if not seen:
        raise refusals[0]
    caveat = ["It has no region_name, so each request needs `region`."] if needs_region else []
    return " ".join([*seen, *(refusal.message for refusal in refusals), *caveat])


def _aiven(context: Context, name: str) -> str:
    from outwait.providers.aiven.client import AivenClient

    projects = AivenClient(context, name).projects()
    return f"Sees {counted(len(projects), 'project')}{': ' if projects else ''}{some_names(projects)}."


def _gcp(context: Context, name: str) -> str:
    from outwait.providers.gcp.connection import GcpConnection
    from outwait.providers.gcp.login import log_in

    log_in(context.connection(GcpConnection, name), context)
    return "Logged in. `outwait cluster apply --dry-run` tries its rights on a project."


def _aws(context: Context, name: str) -> str:
    """A role may be meant for only one of the two services."""
    from outwait.providers.aws.client import AutoScaling, Aws, Ec2
    from outwait.providers.aws.connection import AwsConnection

    connection = context.connection(AwsConnection, name)
    region = context.services.aws_session().region_name or "us-east-1"
    reads: list[tuple[type[Aws[Any]], str, Callable[[Any], object]]] = [
        (Ec2, "instances", lambda client: client.describe_instances(MaxResults=5)),
        (
            AutoScaling,
            "Auto Scaling groups",
            lambda client: client.describe_auto_scaling_groups(MaxRecords=1),
        ),
    ]
    # A connection with endpoints of its own may have no route to AWS's public ones.
    reads = [read for read in reads if connection.endpoint_of(read[0].service)] or reads
    allowed, refusals = [], {}
    for service, what, read in reads:
        try:
            service(connection, region, context).call(read)
            allowed.append(what)
        except (AccessDenied, Transient) as refusal:
            refusals[what] = refusal
    if not allowed:
        raise next(iter(refusals.values()))
    limits = (f" It cannot list {what}: {refusal.message}" for what, refusal in refusals.items())
    return f"May list {' and '.join(allowed)} in {region}.{''.join(limits)}"


PROBES: dict[str, Callable[[Context, str], str]] = {
    "ovh": _ovh,
    "openstack": _openstack,
    "aiven": _aiven,
    "gcp": _gcp,
    "aws": _aws,
}
