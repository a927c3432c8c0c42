"""Managed instance groups, their templates and their autoscalers, as the API shows them."""

from collections import Counter
from datetime import datetime, timedelta

from outwait_sandbox.clouds.gcp.documents import LINKS, OPERATION_ERRORS, Json, timestamp
from outwait_sandbox.clouds.gcp.groups_state import Autoscaler, Group, GroupOperation

_OPERATION_TAKES = timedelta(seconds=2)


def link(group: Group, collection: str = "instanceGroupManagers") -> str:
    return f"{LINKS}/projects/{group.project}/{group.scope}/{collection}/{group.api_name}"


def template_path(group: Group) -> str:
    """A regional group is given a regional template, so that both forms occur."""
    scope = group.scope if group.is_regional else "global"
    return f"projects/{group.project}/{scope}/instanceTemplates/{group.name}"


def manager(group: Group) -> Json:
    template, actions = f"{LINKS}/{template_path(group)}", Counter(vm.action.lower() for vm in group.vms)
    status: Json = {"isStable": group.is_stable, "stateful": {"hasStatefulConfig": bool(group.stateful)}}
    document: Json = {
        "kind": "compute#instanceGroupManager",
        "name": group.api_name,
        "region" if group.is_regional else "zone": f"{LINKS}/projects/{group.project}/{group.scope}",
        "selfLink": link(group),
        "creationTimestamp": timestamp(group.created_at),
        "instanceTemplate": template,
        "versions": [{"instanceTemplate": template, "targetSize": {"calculated": group.size}}],
        "targetSize": group.size,
        "targetStoppedSize": group.stopped_standby,
        "targetSuspendedSize": 0,
        "currentActions": {name: actions[name] for name in ("none", "creating", "verifying", "deleting")},
        "listManagedInstancesResults": "PAGINATED",
        "status": status,
    }
    if group.autoscaler:
        status["autoscaler"] = link(group, "autoscalers")
    if group.stateful == "policy":
        document["statefulPolicy"] = {"preservedState": {"disks": {"data": {"autoDelete": "NEVER"}}}}
    if group.own_labels:
        metadata = {"startup-script": group.startup_script}
        document["allInstancesConfig"] = {"properties": {"labels": group.own_labels, "metadata": metadata}}
    return document


def template(group: Group) -> Json:
    properties: Json = {
        "machineType": "n2-standard-4",
        "metadata": {"items": [{"key": "startup-script", "value": group.startup_script}]},
        **({"labels": group.labels} if group.labels else {}),
    }
    return {"kind": "compute#instanceTemplate", "name": group.name, "properties": properties}


def autoscaler(group: Group, its: Autoscaler, now: datetime) -> Json:
    policy: Json = {"minNumReplicas": its.least, "maxNumReplicas": its.most, "coolDownPeriodSec": 60}
    return {
        "kind": "compute#autoscaler",
        "name": group.api_name,
        "target": link(group),
        "status": "PENDING" if its.reads_change_at and now < its.reads_change_at else "ACTIVE",
        "autoscalingPolicy": policy | ({"mode": its.mode} if its.mode else {}),
    }


def managed_instances(group: Group) -> list[Json]:
    documents: list[Json] = []
    for vm in group.vms:
        document: Json = {"name": f"{group.api_name}-{vm.number:04x}", "currentAction": vm.action}
        if vm.action != "CREATING":
            document["instanceStatus"] = "STOPPING" if vm.action == "DELETING" else "RUNNING"
        if group.health:
            document["instanceHealth"] = [
                {"detailedHealthState": group.health if vm.action == "NONE" else "UNKNOWN"}
            ]
        documents.append(document)
    return documents + [
        {"name": f"{group.api_name}-s{number}", "currentAction": "NONE", "instanceStatus": "TERMINATED"}
        for number in range(group.stopped_standby)
    ]


def failure(code: str, where: str) -> Json:
    message = OPERATION_ERRORS.get(code, (400, "The operation failed."))[1]
    return {"code": code, "message": message.format(zone=where, instance=where)}


def errors(group: Group) -> list[Json]:
    return [
        {
            "timestamp": timestamp(at),
            "error": failure(code, group.scope),
            "instanceActionDetails": {"action": "CREATING"},
        }
        for at, code in group.errors
    ]


def operation(name: str, its: GroupOperation, now: datetime) -> Json:
    is_done = now >= its.inserted_at + _OPERATION_TAKES
    document: Json = {
        "kind": "compute#operation",
        "name": name,
        "operationType": its.verb,
        "targetLink": its.target,
        "status": "DONE" if is_done else "RUNNING",
        "insertTime": timestamp(its.inserted_at),
    }
    if is_done and its.error:
        document.update(error={"errors": [failure(its.error, its.parent)]}, httpErrorStatusCode=400)
    return document
