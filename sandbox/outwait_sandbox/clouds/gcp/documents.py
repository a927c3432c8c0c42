"""Instances and operations as the API shows them."""

from datetime import datetime, timedelta, timezone
from typing import Any

from outwait_sandbox.clouds.gcp.state import PROJECT_NUMBER, Instance, Operation

Json = dict[str, Any]

LINKS = "https://www.googleapis.com/compute/v1"
NO_CAPACITY = "ZONE_RESOURCE_POOL_EXHAUSTED"

_PACIFIC = timezone(timedelta(hours=-8))
OPERATION_ERRORS = {
    NO_CAPACITY: (503, "The zone '{zone}' does not have enough resources available to fulfill the request."),
    "QUOTA_EXCEEDED": (403, "Quota 'CPUS' exceeded. Limit: 24.0."),
    "RESOURCE_OPERATION_RATE_EXCEEDED": (403, "Operation rate exceeded for resource '{instance}'."),
}


def timestamp(moment: datetime) -> str:
    return moment.astimezone(_PACIFIC).isoformat(timespec="milliseconds")


def instance_document(instance: Instance) -> Json:
    zone = f"{LINKS}/projects/{instance.project}/zones/{instance.zone}"
    disks: list[Json] = [{"type": "PERSISTENT", "boot": True, "source": f"{zone}/disks/{instance.name}"}]
    if instance.customer_supplied_key:
        disks[0]["diskEncryptionKey"] = {"sha256": "A" * 43 + "="}
    if instance.local_ssd:
        disks.append({"type": "SCRATCH", "boot": False, "interface": "NVME"})
    metadata: Json = {"kind": "compute#metadata"}
    if instance.managed_group:
        group = (
            f"projects/{PROJECT_NUMBER}/zones/{instance.zone}/instanceGroupManagers/{instance.managed_group}"
        )
        metadata["items"] = [{"key": "created-by", "value": group}]
    return {
        "kind": "compute#instance",
        "id": instance.id,
        "creationTimestamp": timestamp(instance.created_at),
        "name": instance.name,
        "machineType": f"{zone}/machineTypes/{instance.machine_type}",
        "status": instance.status,
        "zone": zone,
        "disks": disks,
        "metadata": metadata,
        "selfLink": f"{zone}/instances/{instance.name}",
        "scheduling": {
            "preemptible": instance.spot,
            "provisioningModel": "SPOT" if instance.spot else "STANDARD",
        },
        **({"labels": instance.labels} if instance.labels else {}),
    }


def operation_document(operation: Operation, now: datetime) -> Json:
    zone = f"projects/{operation.project}/zones/{operation.zone}"
    document: Json = {
        "kind": "compute#operation",
        "name": operation.name,
        "zone": f"{LINKS}/{zone}",
        "operationType": operation.verb,
        "targetLink": f"{LINKS}/{zone}/instances/{operation.instance}",
        "targetId": operation.instance_id,
        "status": "PENDING" if now == operation.inserted_at else "RUNNING",
        "progress": 0,
        "insertTime": timestamp(operation.inserted_at),
        "selfLink": f"{LINKS}/{zone}/operations/{operation.name}",
    }
    if operation.request_id:
        document["clientOperationId"] = operation.request_id
    if now < operation.done_at:
        return document
    document.update(status="DONE", progress=100, endTime=timestamp(operation.done_at))
    if operation.error:
        status, message = OPERATION_ERRORS.get(operation.error, (400, "The operation failed."))
        error = {"code": operation.error, "message": message.format(zone=zone, instance=operation.instance)}
        document.update(error={"errors": [error]}, httpErrorStatusCode=status)
    return document


def scope_warning(code: str, scope: str) -> Json:
    message = "is unreachable" if code == "UNREACHABLE" else "has no results on this page"
    return {
        "warning": {
            "code": code,
            "message": f"'{scope}' {message}.",
            "data": [{"key": "scope", "value": scope}],
        }
    }
