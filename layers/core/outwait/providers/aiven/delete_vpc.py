"""aiven.vpc.delete"""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from outwait.errors import Conflict, NotFound, RetryLimit, Transient
from outwait.lifecycle.operation import Accepted, Act, Decision, Done, Fail, Json, Situation, Wait
from outwait.providers.aiven.client import PeeredVpc, Vpc
from outwait.providers.aiven.requests import VpcRequest
from outwait.providers.aiven.vpcs import CLOUD_HAS_A_VPC, NamedVpc, Seen, VpcOperation, choose, output_of

_DELETABLE_STATES = ("APPROVED", "ACTIVE")
# How long the machines of deleted or migrating services may keep a VPC that no listed service names.
_MACHINES_LINGER_SECONDS = 600
_NAMES_SHOWN = 20


class DeleteRequest(VpcRequest):
    delete_peerings: bool = Field(False, description="Allow its peerings to be destroyed with it")


@dataclass(frozen=True)
class Occupancy(Seen):
    vpc: Vpc | None
    services: Sequence[str] = ()
    peers: Sequence[str] = ()


class DeleteVpc(NamedVpc[DeleteRequest, Occupancy], VpcOperation[DeleteRequest, Occupancy]):
    """Delete a project VPC that holds no services."""

    request_model = DeleteRequest

    @property
    def _network_cidr(self) -> str | None:
        """The range that was identified, whatever else appears in the cloud meanwhile."""
        return self.resource.removeprefix(self.record_key).lstrip("/") or None

    def target(self) -> Json:
        return {self._network_cidr or CLOUD_HAS_A_VPC: False}

    def observe(self, situation: Situation) -> Occupancy:
        request = self.request
        vpc_id = request.vpc_id or self._sent_for(situation)
        vpcs = self.read_vpcs(situation, vpc_id)
        if vpc_id:
            vpc = next((vpc for vpc in vpcs if vpc.id == vpc_id), None)
        else:
            vpc = choose(vpcs, request.cloud_name, self._network_cidr)
        if vpc is None or vpc.state not in _DELETABLE_STATES:
            return Occupancy(vpcs, vpc)
        peered = vpc if isinstance(vpc, PeeredVpc) else self.aiven.vpc(request.project, vpc.id)
        if peered is None:
            raise Transient(f"Aiven lists the VPC {vpc.id}, but cannot find it")
        # Aiven has been known to accept the deletion of a VPC with services, and never finish it.
        return Occupancy(vpcs, peered, self.aiven.services_in(request.project, vpc.id), peered.peers)

    def decide(self, observation: Occupancy, situation: Situation) -> Decision:
        vpc, services, peers = observation.vpc, observation.services, observation.peers
        if vpc is None or vpc.is_gone:
            return Done()
        if vpc.state not in _DELETABLE_STATES:
            return Wait(f"the VPC {vpc.id}, which is {vpc.state}")
        if services:
            hint = "Delete them or move them out of the VPC, then run the request again."
            return Fail(Conflict(f"The VPC {vpc.id} still holds services: {_named(services)}.", hint))
        if peers and not self.request.delete_peerings:
            message = f"Deleting the VPC {vpc.id} would destroy its peerings with {_named(peers)}."
            return Fail(Conflict(message, "Remove the peerings first, or add `delete_peerings: true`."))
        along = f", and its peerings with {_named(peers)}" if peers else ""
        description = f"Delete the VPC {vpc.id} ({vpc.network_cidr} in {vpc.cloud_name}){along}."
        return Act("delete", description, {"vpc_id": vpc.id, "cloud_name": vpc.cloud_name})

    def act(self, step: Act, observation: Occupancy) -> Accepted:
        try:
            self.aiven.delete_vpc(self.request.project, step.details["vpc_id"])
        except (Conflict, NotFound) as refusal:
            # Any other refusal earns a second look: somebody else may have just deleted the VPC.
            seconds = _MACHINES_LINGER_SECONDS if "there are services" in refusal.message else 1
            raise Transient(refusal.message, patience=RetryLimit(seconds, refusal)) from None
        return Accepted()

    def describe(self, observation: Occupancy, situation: Situation) -> Json:
        if observation.vpc:
            return output_of(observation.vpc)
        sent = situation.attempt.details if situation.attempt and self._sent_for(situation) else {}
        named = self.request.model_dump(include={"vpc_id", "cloud_name"})
        return {**named, **sent, "network_cidr": self._network_cidr, "state": "DELETED"}

    def _sent_for(self, situation: Situation) -> str | None:
        """Once this run has tried to delete a VPC, it never turns to another."""
        return situation.own_attempt.details["vpc_id"] if situation.own_attempt else None


def _named(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
