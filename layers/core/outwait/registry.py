"""Every operation by name. A module is loaded only when a request names it."""

import importlib
import json
from typing import Any

from outwait.errors import InvalidRequest
from outwait.fields import quoted, suggest, validate
from outwait.lifecycle.operation import Reading, Request

OPERATIONS = {
    "ovh.ip.move": "providers.ovh.route_ip.MoveIp",
    "ovh.ip.park": "providers.ovh.route_ip.ParkIp",
    "ovh.ip.get": "providers.ovh.get_ip.GetIp",
    "openstack.interface.attach": "providers.openstack.attach_interface.AttachInterface",
    "openstack.interface.detach": "providers.openstack.detach_interface.DetachInterface",
    "openstack.interface.get": "providers.openstack.get_interface.GetInterface",
    "openstack.listener.create": "providers.openstack.create_listener.CreateListener",
    "openstack.listener.update": "providers.openstack.update_listener.UpdateListener",
    "openstack.listener.delete": "providers.openstack.delete_listener.DeleteListener",
    "openstack.listener.get": "providers.openstack.get_listener.GetListener",
    "aiven.vpc.create": "providers.aiven.create_vpc.CreateVpc",
    "aiven.vpc.delete": "providers.aiven.delete_vpc.DeleteVpc",
    "aiven.vpc.get": "providers.aiven.get_vpc.GetVpc",
    "cluster.apply": "clusters.apply.ApplyCluster",
    "cluster.hibernate": "clusters.hibernate.HibernateCluster",
    "cluster.wake": "clusters.wake.WakeCluster",
    "cluster.get": "clusters.get.GetCluster",
    "cluster.list": "clusters.get.ListClusters",
    "cluster.remove": "clusters.remove.RemoveCluster",
}

CONNECTIONS = {
    "ovh": "providers.ovh.connection.OvhConnection",
    "openstack": "providers.openstack.connection.OpenStackConnection",
    "aiven": "providers.aiven.connection.AivenConnection",
    "gcp": "providers.gcp.connection.GcpConnection",
    "aws": "providers.aws.connection.AwsConnection",
}

# Added by the AWS console and by parent workflows.
_IGNORED_FIELDS = ("Comment", "AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID")
# The request travels with the run's progress and output, in a payload of 256 KB.
_LARGEST_REQUEST = 32_000


def load(location: str) -> Any:
    module, _, name = location.rpartition(".")
    return getattr(importlib.import_module(f"outwait.{module}"), name)


def operation_class(name: object) -> type[Reading[Any, Any]]:
    location = OPERATIONS.get(name.strip()) if isinstance(name, str) else None
    if location is None:
        problem = "is required" if name is None else f"{quoted(name)} is unknown"
        raise InvalidRequest(
            f"operation: {problem}; {suggest(str(name or ''), OPERATIONS)}",
            "`outwait operations` lists them.",
            path=("operation",),
        )
    kind: type[Reading[Any, Any]] = load(location)
    return kind


def parse_request(raw: object) -> tuple[type[Reading[Any, Any]], Request]:
    """Calls nothing, so it serves offline validation too."""
    if not isinstance(raw, dict):
        raise InvalidRequest('A request is one JSON object, such as {"operation": "cluster.list"}.')
    if len(json.dumps(raw, default=str)) > _LARGEST_REQUEST:
        raise InvalidRequest(f"The request is over {_LARGEST_REQUEST:,} bytes of JSON; shorten it.")
    kind = operation_class(raw.get("operation"))
    fields = {name: value for name, value in raw.items() if name not in _IGNORED_FIELDS}
    hint = f"Correct the request. `outwait operations {raw['operation'].strip()}` lists its fields."
    return kind, validate(kind.request_model, fields, hint=hint)
