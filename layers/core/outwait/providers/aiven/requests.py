"""How a request names a VPC."""

from ipaddress import IPv4Interface
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from outwait.canonical import canonical_id
from outwait.fields import Text, field_error, matching, quoted
from outwait.lifecycle.operation import Request


def _range(text: str) -> IPv4Interface:
    try:
        return IPv4Interface(text)
    except ValueError:
        raise ValueError(f"{quoted(text)} is not an IPv4 range, such as 10.0.0.0/24") from None


def _existing_range(text: str) -> str:
    """Aiven may list a range with host bits, or of a size that it no longer builds, and people copy that."""
    if "/" not in text:
        raise ValueError(f"{quoted(text)} has no mask; write the whole range, such as 10.0.0.0/24")
    return str(_range(text).network)


def _canonical_range(text: str) -> str:
    address = _range(text)
    if not 20 <= address.network.prefixlen <= 24:
        raise ValueError(f"{quoted(text)} is not a size that Aiven takes; give a range from /20 to /24")
    if address.ip != address.network.network_address:
        raise ValueError(f"{quoted(text)} is not the start of its range; write {address.network}")
    return str(address.network)


_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"

ProjectName = Annotated[Text, matching(_NAME, "give the project's name, such as acme-dev")]
CloudName = Annotated[
    Text, matching(_NAME, "give Aiven's name for it, such as aws-eu-west-1"), AfterValidator(str.lower)
]
NetworkCidr = Annotated[Text, AfterValidator(_canonical_range)]
VpcId = Annotated[
    Text,
    AfterValidator(canonical_id),
    matching(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "give the UUID that `avn vpc list` shows"),
]


class ProjectRequest(Request):
    project: ProjectName = Field(description="The project's name")


class VpcRequest(ProjectRequest):
    vpc_id: VpcId | None = Field(None, description="The VPC's ID; or give cloud_name")
    cloud_name: CloudName | None = Field(None, description="The VPC's cloud, such as aws-eu-west-1")
    network_cidr: Annotated[Text, AfterValidator(_existing_range)] | None = Field(
        None, description="Chooses among several VPCs in that cloud"
    )

    @model_validator(mode="after")
    def _named_one_way(self) -> Self:
        if not (self.vpc_id or self.cloud_name):
            raise field_error("vpc_id", "is required; add it, or cloud_name")
        if self.vpc_id and (self.cloud_name or self.network_cidr):
            other = "cloud_name" if self.cloud_name else "network_cidr"
            raise field_error(other, "cannot go with vpc_id; remove one of them")
        return self
