"""aiven.vpc.delete"""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from outwait.canonical import canonical_network
from outwait.errors import Conflict, InvalidRequest, NotFound, RetryLimit, Transient
from outwait.lifecycle.operation import Accepted, Act, Decision, Done, Fail, Json, Situation, Wait
from outwait.providers.aiven.client import PeeredVpc, Vpc
from outwait.providers.aiven.requests import VpcRequest
from outwait.providers.aiven.vpc_models import DeleteDetails, VpcList, VpcOutput, output_of
from outwait.providers.aiven.vpcs import CLOUD_HAS_A_VPC, NamedVpc, VpcOperation, choose
from outwait.wording import some_of

_DELETABLE_STATES = ("APPROVED", "ACTIVE")
# A deleted or migrating service leaves the list before its machines leave the VPC. This is how long to wait.
_MACHINES_LINGER_SECONDS = 600


class DeleteRequest(VpcRequest):
    delete_peerings: bool = Field(False, description="Allow its peerings to be destroyed with it")


@dataclass(frozen=True)
class Occupancy(VpcList):
    vpc: Vpc | None
    services: Sequence[str] = ()
    peers: Sequence[str] = ()


class DeleteVpc(NamedVpc[DeleteRequest, Occupancy], VpcOperation[DeleteRequest, Occupancy]):
    """Delete a project VPC that holds no services."""

    request_model = DeleteRequest

    @property
    def _network_cidr(self) -> str | None:
        """The range that `identify` found. A VPC that appears in the cloud later is never deleted."""
        # A run that began under the first release has the range as Aiven spelled it.
        return canonical_network(self.resource.removeprefix(self.record_key).lstrip("/")) or None

    def target(self) -> Json:
        return {self._network_cidr or CLOUD_HAS_A_VPC: False}

    def observe(self, situation: Situation) -> Occupancy:
        request, own = self.request, situation.own_attempt
        # Once this run has tried to delete a VPC, it never turns to another.
        vpc_id = request.vpc_id or (DeleteDetails.of(own).vpc_id if own else None)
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
            return Fail(Conflict(f"The VPC {vpc.id} still holds services: {some_of(services)}.", hint))
        if peers and not self.request.delete_peerings:
            message = f"Deleting the VPC {vpc.id} would destroy its peerings with {some_of(peers)}."
            return Fail(Conflict(message, "Remove the peerings first, or add `delete_peerings: true`."))
        along = f", and its peerings with {some_of(peers)}" if peers else ""
        description = f"Delete the VPC {vpc.id} ({vpc.network_cidr} in {vpc.cloud_name}){along}."
        return DeleteDetails(vpc_id=vpc.id, cloud_name=vpc.cloud_name).step("delete", description)

    def act(self, step: Act, observation: Occupancy) -> Accepted:
        try:
            self.aiven.delete_vpc(self.request.project, DeleteDetails.of(step).vpc_id)
        except (Conflict, InvalidRequest, NotFound) as refusal:
            # Whatever the refusal, read once more, since somebody else may have just deleted the VPC.
            seconds = _MACHINES_LINGER_SECONDS if "services" in refusal.message.lower() else 1
            raise Transient(refusal.message, patience=RetryLimit(seconds, refusal)) from None
        return Accepted()

    def describe(self, observation: Occupancy, situation: Situation) -> VpcOutput:
        if observation.vpc:
            return output_of(observation.vpc)
        named = DeleteDetails.of(situation.own_attempt) if situation.own_attempt else self.request
        return VpcOutput(
            vpc_id=named.vpc_id, cloud_name=named.cloud_name, network_cidr=self._network_cidr, state="DELETED"
        )
