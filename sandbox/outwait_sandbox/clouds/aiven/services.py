"""Reading Aiven's services, and powering them off and on."""

import json
from datetime import datetime, timedelta

import httpx

from outwait_sandbox.clouds.aiven.errors import Refusal
from outwait_sandbox.clouds.aiven.state import AivenState, Service
from outwait_sandbox.clouds.base import SimulatedCloud

_DELETED_AFTER = timedelta(days=180)
_TYPES_THAT_LOSE_DATA = ("kafka", "valkey")


def advance(state: AivenState, now: datetime) -> None:
    for service in list(state.services):
        if service.changes_at and service.changes_at <= now:
            service.state = "RUNNING" if service.off_since is None else "POWEROFF"
            service.changes_at = None
        if service.off_since and service.off_since + _DELETED_AFTER <= now:
            state.services.remove(service)


def answer(cloud: SimulatedCloud[AivenState], request: httpx.Request, project: str, name: str) -> object:
    service = next((it for it in cloud.state.services if (it.project, it.name) == (project, name)), None)
    if service is None:
        raise Refusal(404, "Service does not exist")
    if request.method == "PUT":
        _update(cloud, service, request)
    return {"service": service.as_json(cloud.now)}


def _update(cloud: SimulatedCloud[AivenState], service: Service, request: httpx.Request) -> None:
    if service.forbidden:
        raise Refusal(403, "Not allowed: project:services:write is required")
    try:
        body = dict(json.loads(request.content))
    except (ValueError, TypeError):
        raise Refusal(400, "Invalid input: the body is not a JSON object") from None
    is_powered = service.state != "POWEROFF" and service.off_since is None
    powered = body.get("powered", is_powered)
    if not isinstance(powered, bool):
        raise Refusal(400, "Invalid input for powered: it is not of type 'boolean'")
    if is_powered and not powered:
        _power_off(cloud, service, unclean=request.url.params.get("allow_unclean_poweroff") != "false")
    elif powered and not is_powered:
        service.state, service.off_since = "REBUILDING", None
        service.changes_at = cloud.now + timedelta(seconds=cloud.state.power_on_seconds)
        cloud.log_effect(service.name, "start")
    # A null moves the service to the public internet.
    service.vpc_id = body.get("project_vpc_id", service.vpc_id)


def _power_off(cloud: SimulatedCloud[AivenState], service: Service, *, unclean: bool) -> None:
    if service.termination_protection:
        raise Refusal(403, "Service is protected against termination and shutdown")
    if service.missing_wal and not unclean:
        raise Refusal(409, "Powering off would lose data: WAL segments are missing from the backup")
    service.lost_data |= service.missing_wal or service.type in _TYPES_THAT_LOSE_DATA
    service.lost_data |= not service.backups and service.type != "kafka_connect"
    service.state, service.off_since = cloud.state.state_while_powering_off, cloud.now
    service.changes_at = cloud.now + timedelta(seconds=cloud.state.power_off_seconds)
    cloud.log_effect(service.name, "stop")
