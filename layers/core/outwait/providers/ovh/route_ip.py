"""ovh.ip.move and ovh.ip.park"""

import ipaddress
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from outwait.context import Context
from outwait.errors import InvalidRequest, NotFound
from outwait.fields import Text, field_error
from outwait.lifecycle.decisions import Act, Decision, Fail
from outwait.lifecycle.operation import Accepted, Situation
from outwait.providers.ovh.destinations import Destinations
from outwait.providers.ovh.ips import Ip, IpRequest, is_vrack, service_key
from outwait.providers.ovh.routing import RouteIp, Routing


class MoveRequest(IpRequest):
    to: Text = Field(description="The service or vRack to route it to, such as ns3001.example.net or pn-1234")
    nexthop: Annotated[Text, AfterValidator(lambda text: str(ipaddress.ip_address(text)))] | None = Field(
        None, description="For destinations that have several"
    )

    @model_validator(mode="after")
    def _check_nexthop(self) -> Self:
        if self.nexthop and is_vrack(self.to):
            raise field_error("nexthop", "cannot go with a vRack; remove it")
        return self


class MoveIp(RouteIp[MoveRequest]):
    """Route an IP to a service."""

    request_model = MoveRequest

    def __init__(self, request: MoveRequest, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.nexthop = request.nexthop

    @property
    def to(self) -> str:
        return service_key(self.request.to) or self.request.to

    def observe(self, situation: Situation) -> Routing:
        routing = super().observe(situation)
        if not self.request.dry_run or routing.ip.is_at(self.to):
            return routing
        if not is_vrack(self.to):
            return replace(routing, destinations=Destinations.read(self.api))
        if not self._vrack(self.to).exists():
            raise NotFound(f"The account has no vRack {self.to}.")
        unlisted = Destinations(self.request.ip, [], unread="OVHcloud's list has no vRacks")
        return replace(routing, destinations=unlisted)

    def decide(self, observation: Routing, situation: Situation) -> Decision:
        decision, destinations = super().decide(observation, situation), observation.destinations
        if destinations is None:
            return decision
        objection = destinations.objection(self.request.to, self.nexthop)
        if objection and isinstance(decision, Act):
            return Fail(objection)
        # While a move is in flight the list may be incomplete, so it can only raise a doubt.
        if doubt := objection.message if objection else destinations.unread:
            warning = f"The dry run could not confirm that {self.to} can take the IP: {doubt}"
            return replace(decision, warnings=[*decision.warnings, warning])
        return decision

    def act(self, step: Act, observation: Routing) -> Accepted:
        try:
            return super().act(step, observation)
        except InvalidRequest as refusal:
            raise InvalidRequest(refusal.message, self._advice(observation.ip) or refusal.hint) from None

    def _advice(self, ip: Ip) -> str | None:
        if is_vrack(self.to):
            return ip.service and f"The IP is at {ip.service}. Try `ovh.ip.park` first, then move it."
        objection = Destinations.read(self.api).objection(self.request.to, self.nexthop)
        return objection.message if objection else None

    def _spelled_destination(self) -> str:
        """OVHcloud may take only its own spelling, so an unusual one is looked up among the destinations."""
        written = self.request.to
        listed = Destinations.read(self.api).find(written) if written != self.to else None
        return listed.service if listed else written


class ParkIp(RouteIp[IpRequest]):
    """Route an IP nowhere."""

    request_model = IpRequest

    @property
    def to(self) -> None:
        return None
