"""An IP and its move tasks, as OVHcloud shows them."""

import ipaddress
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, RootModel
from pydantic.alias_generators import to_camel

from outwait.clock import rfc3339
from outwait.errors import Conflict, InvalidRequest, NotFound, RetryLimit, Transient
from outwait.fields import Text, quoted
from outwait.http import Reply, segment
from outwait.lifecycle.operation import Request
from outwait.providers.ovh.client import OvhClient, checked, error_of

MOVE_FUNCTION = "genericMoveFloatingIp"
RUNNING_STATUSES = ("init", "todo", "doing")
FAILED_STATUSES = ("cancelled", "customerError", "ovhError")

# These tasks leave the routing alone. A park's function is not documented, so any other task may be one.
_OTHER_FUNCTIONS = (
    "arinBlockReassign",
    "changeRipeOrg",
    "checkAndReleaseIp",
    "supernetByoipFailoverPartitioning",
)

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_HUNG_AFTER = timedelta(minutes=5)
_VRACK_CHANGE_SECONDS = 300
_TASK_UNLISTED_SECONDS = 30


def _canonical_block(text: str) -> str:
    try:
        address = ipaddress.ip_interface(text if "%" not in text else "")
    except ValueError:
        raise ValueError(f"{quoted(text)} is not an address or block, such as 192.0.2.8/29") from None
    if address.ip != address.network.network_address:
        raise ValueError(f"{quoted(text)} is inside a block, and blocks move whole; write {address.network}")
    return str(address.network)


def service_key(name: str | None) -> str | None:
    """A service's name as it is compared. Host names ignore case, and a cloud project's ID has no dashes."""
    if not name:
        return None
    return (name.replace("-", "") if _UUID.fullmatch(name) else name).lower()


def is_vrack(service: str | None) -> bool:
    return service is not None and service.lower().startswith("pn-")


class IpRequest(Request):
    ip: Annotated[Text, AfterValidator(_canonical_block)] = Field(
        description="An address or block, IPv4 or IPv6"
    )


class _Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Service(_Reply):
    service_name: str | None = None


class Ip(_Reply):
    ip: str
    # Required, though it may be null: a reply without it must never read as parked.
    routed_to: Service | None
    type: str | None = None
    country: str | None = None
    description: str | None = None
    organisation_id: str | None = None
    can_be_terminated: bool | None = None

    @property
    def service(self) -> str | None:
        return (self.routed_to and self.routed_to.service_name) or None

    @property
    def vrack(self) -> str | None:
        return self.service if is_vrack(self.service) else None

    def is_at(self, service: str | None) -> bool:
        return service_key(self.service) == service_key(service)


class Task(_Reply):
    task_id: int
    status: str
    start_date: AwareDatetime | None
    done_date: AwareDatetime | None = None
    function: str | None = None
    comment: str | None = None
    destination: Service | None = None

    @property
    def to(self) -> str | None:
        return service_key(self.destination.service_name) if self.destination else None

    @property
    def is_running(self) -> bool:
        """A task with a status that we don't know counts as still running."""
        return self.status not in ("done", *FAILED_STATUSES)

    @property
    def routes(self) -> bool:
        return self.function not in _OTHER_FUNCTIONS

    def is_hung(self, now: datetime) -> bool:
        """`now` is by OVHcloud's clock."""
        return self.is_running and self.start_date is not None and now - self.start_date > _HUNG_AFTER


def checked_write(reply: Reply) -> Reply:
    if reply.status == 409 and isinstance(error := error_of(reply), Conflict):
        # A task that is too new to be listed may be in the way.
        raise Transient(error.message, patience=RetryLimit(_TASK_UNLISTED_SECONDS, error))
    return checked(reply)


@dataclass(frozen=True)
class IpApi:
    client: OvhClient
    block: str

    def read(self) -> Ip:
        return self._get("").parse(Ip)

    def task_ids(self, status: str | None = None) -> list[int]:
        query = f"?function={MOVE_FUNCTION}&status={status}" if status else ""
        return self._get(f"/task{query}").parse(RootModel[list[int]]).root

    def task(self, task_id: int) -> Task | None:
        reply = self.client.send("GET", f"/ip/{segment(self.block)}/task/{task_id}")
        return None if reply.is_missing else self._checked(reply).parse(Task)

    def running_tasks(self) -> list[Task]:
        # The statuses are listed in the order that tasks pass through them, so none is missed as it advances.
        ids = {task_id for status in RUNNING_STATUSES for task_id in self.task_ids(status)}
        return [task for task in map(self.task, sorted(ids)) if task and task.is_running]

    def route(self, to: str | None, nexthop: str | None) -> Task:
        body = {"to": to, **({"nexthop": nexthop} if nexthop else {})} if to else None
        reply = self.client.send("POST", f"/ip/{segment(self.block)}/{'move' if to else 'park'}", body)
        return checked_write(reply).parse(Task)

    def _get(self, path: str) -> Reply:
        reply = self.client.send("GET", f"/ip/{segment(self.block)}{path}")
        if reply.is_missing:
            hint = "Check the mask, which must be that of the whole block, and the connection's account."
            raise NotFound(f"The account has no IP {self.block}. {error_of(reply).message}", hint)
        return self._checked(reply)

    def _checked(self, reply: Reply) -> Reply:
        if reply.status == 400 and isinstance(error := error_of(reply), InvalidRequest):
            # OVHcloud answers reads with 400 while the IP joins or leaves a vRack.
            raise Transient(error.message, patience=RetryLimit(_VRACK_CHANGE_SECONDS, error))
        return checked(reply)


class TaskOutput(BaseModel):
    id: int
    status: str
    start_date: str | None


class IpOutput(BaseModel):
    ip: str = Field(description="The block, with its mask")
    service_name: str = Field(description="The IP's own name as a service, such as ip-192.0.2.8/29")
    routed_to: str | None = Field(description="The service that it is routed to; null if it is parked")
    type: str | None = Field(description="OVHcloud's kind of IP, such as failover")
    country: str | None = Field(description="Where it is geolocated")
    description: str | None = Field(description="Its owner's note")
    organisation_id: str | None = Field(description="The organisation that it is registered to")
    can_be_terminated: bool | None = Field(description="Whether it can be given back")
    task: TaskOutput | None = Field(description="The move sent or in flight: `id`, `status` and `start_date`")


def describe(ip: Ip, task: Task | None) -> IpOutput:
    started = rfc3339(task.start_date) if task and task.start_date else None
    return IpOutput(
        service_name=f"ip-{ip.ip.removesuffix('/32') if '.' in ip.ip else ip.ip}",
        routed_to=ip.service,
        task=TaskOutput(id=task.task_id, status=task.status, start_date=started) if task else None,
        **ip.model_dump(exclude={"routed_to"}),
    )
