"""What the simulated OVHcloud account holds, and how the API shows it."""

from datetime import datetime, timedelta, timezone
from ipaddress import ip_network
from typing import Any, Literal

from pydantic import BaseModel

from outwait_sandbox.clouds.ovh.auth import OvhAuth

MOVE_FUNCTION = "genericMoveFloatingIp"
PARIS_SUMMER = timezone(timedelta(hours=2))


class Script(BaseModel):
    """How a task will go."""

    seconds: float | None = 60
    """None: it hangs in `doing` for ever."""
    outcome: str = "done"
    comment: str | None = None
    routing_lag: float | None = 0
    """Seconds from `done` until the routing shows it. None: it never does."""
    unlisted_seconds: float = 0
    """How long lists leave the new task out."""
    function: str = MOVE_FUNCTION
    names_destination: bool = True


class Ip(BaseModel):
    block: str
    routed_to: str | None = None
    nexthop: str | None = None
    description: str | None = None
    script: Script | None = None
    """How every task of this IP goes, where that isn't the account's usual way."""
    unreadable_until: datetime | None = None

    @property
    def service_name(self) -> str:
        return "ip-" + self.block.removesuffix("/32")

    def as_service(self) -> dict[str, Any]:
        return {
            "ip": self.block,
            "type": "failover",
            "routedTo": {"serviceName": self.routed_to},
            "country": "fr",
            "description": self.description,
            "organisationId": None,
            "canBeTerminated": True,
        }

    def as_json(self) -> dict[str, Any]:
        return self.as_service() | {
            "version": ip_network(self.block).version,
            "isAdditionalIp": True,
            "bringYourOwnIp": False,
            "campus": "GRA",
            "regions": ["eu-west-gra"],
            "rir": "RIPE",
        }


class Task(BaseModel):
    id: int
    block: str
    to: str | None
    nexthop: str | None = None
    vrack: str | None = None
    """Set on a vRack's own tasks, which the IP's list never shows."""
    target_domain: str | None = None
    """How a vRack's task spells the block, where that isn't the usual way."""
    created: datetime
    script: Script
    routed: bool = False

    @property
    def ends_at(self) -> datetime | None:
        return None if self.script.seconds is None else self.created + timedelta(seconds=self.script.seconds)

    @property
    def routes_at(self) -> datetime | None:
        if self.ends_at is None or self.script.outcome != "done" or self.script.routing_lag is None:
            return None
        return self.ends_at + timedelta(seconds=self.script.routing_lag)

    def has_ended(self, now: datetime) -> bool:
        return self.ends_at is not None and self.ends_at <= now

    def status(self, now: datetime) -> str:
        if self.has_ended(now):
            return self.script.outcome
        age = (now - self.created).total_seconds()
        return "init" if age < 1 else "todo" if age < 5 else "doing"

    def is_listed(self, now: datetime) -> bool:
        return self.vrack is None and (now - self.created).total_seconds() >= self.script.unlisted_seconds

    def as_json(self, now: datetime, skew: timedelta) -> dict[str, Any]:
        def show(moment: datetime) -> str:
            return (moment + skew).astimezone(PARIS_SUMMER).isoformat(timespec="seconds")

        ended = self.ends_at if self.has_ended(now) else None
        return {
            "taskId": self.id,
            "function": self.script.function,
            "status": self.status(now),
            "comment": self.script.comment if ended else None,
            "destination": {"serviceName": self.to} if self.to and self.script.names_destination else None,
            "startDate": show(self.created),
            "lastUpdate": show(ended or self.created),
            "doneDate": show(ended) if ended else None,
        }

    def as_vrack_json(self, now: datetime, skew: timedelta) -> dict[str, Any]:
        return {
            "id": self.id,
            "function": "addBlockToBridgeDomain" if self.to else "removeBlockFromBridgeDomain",
            "status": self.status(now),
            "serviceName": self.vrack,
            "targetDomain": self.target_domain or self.block,
            "todoDate": self.as_json(now, skew)["startDate"],
        }


class Service(BaseModel):
    family: str = "dedicatedServer"
    nexthops: list[str] | None = None


class OvhState(BaseModel):
    auth: OvhAuth = OvhAuth()
    ips: dict[str, Ip] = {}
    services: dict[str, Service] = {}
    tasks: list[Task] = []
    script: Script = Script()
    """How tasks go unless something more specific says otherwise."""
    next_scripts: list[Script] = []
    clock_skew: float = 0
    """Seconds by which OVH's clock is ahead of the caller's."""
    parked_as: Literal["null name", "empty name", "null"] = "null name"
    """The three ways in which `routedTo` is known to show a parked IP."""
