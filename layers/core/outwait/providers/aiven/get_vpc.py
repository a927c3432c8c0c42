"""aiven.vpc.get"""

from outwait.errors import NotFound
from outwait.lifecycle.operation import Situation
from outwait.providers.aiven.client import Vpc
from outwait.providers.aiven.requests import VpcRequest
from outwait.providers.aiven.vpc_models import VpcOutput, output_of
from outwait.providers.aiven.vpcs import NamedVpc


class GetVpc(NamedVpc[VpcRequest, Vpc]):
    """Read a project VPC, whatever its state."""

    request_model = VpcRequest

    def observe(self, situation: Situation) -> Vpc:
        request, vpc = self.request, self.identified or self.find()
        if vpc is None:
            name = request.vpc_id or " ".join(filter(None, (request.network_cidr, "in", request.cloud_name)))
            raise NotFound(f"The project {request.project} has no VPC {name}.")
        return vpc

    def describe(self, observation: Vpc, situation: Situation) -> VpcOutput:
        return output_of(observation)
