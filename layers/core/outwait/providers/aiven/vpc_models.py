"""What the VPC operations observe, store with a write, and give as output."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from outwait.canonical import ShownId
from outwait.lifecycle.details import Details
from outwait.providers.aiven.client import Vpc


@dataclass(frozen=True)
class VpcList:
    vpcs: list[Vpc]


class CreateDetails(Details):
    baseline = ("earlier_ids",)

    # The VPCs that had this range before the write, so none of them can be the new one.
    earlier_ids: list[ShownId]
    cloud_name: str
    network_cidr: str


class DeleteDetails(Details):
    vpc_id: ShownId
    cloud_name: str


class VpcOutput(BaseModel):
    vpc_id: str | None = Field(description="Its ID; null if there is no VPC and the request gave none")
    cloud_name: str | None = Field(description="Its cloud")
    network_cidr: str | None = Field(description="Its range")
    state: str | None = Field(description="APPROVED, ACTIVE, DELETING or DELETED; null before it is created")


def output_of(vpc: Vpc) -> VpcOutput:
    return VpcOutput(vpc_id=vpc.id, cloud_name=vpc.cloud_name, network_cidr=vpc.network_cidr, state=vpc.state)
