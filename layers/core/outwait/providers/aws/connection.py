"""How to reach AWS: with Outwait's own credentials, or through a role that they may assume."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from outwait.connections import BaseUrl, Connection, Secret
from outwait.fields import Text, field_error, matching

RoleArn = Annotated[
    Text,
    matching(r"arn:aws[a-z-]*:iam::[0-9]{12}:role/[!-~]+", "write arn:aws:iam::123456789012:role/NAME"),
]
OtherService = Literal["autoscaling", "eks", "ecs", "application-autoscaling", "rds"]


class AwsConnection(Connection):
    provider = "aws"
    implicit_default: ClassVar[dict[str, Any]] = {}

    role_arn: RoleArn | None = Field(None, description="A role to assume, as for another account")
    external_id: Secret | None = Field(None, description="If the role's trust policy demands one")
    endpoint: BaseUrl | None = Field(None, description="Instead of the region's EC2 endpoint")
    sts_endpoint: BaseUrl | None = Field(None, description="Where to assume the role; defaults to endpoint")
    endpoints: dict[OtherService, BaseUrl] | None = Field(
        None, description="By service, instead of the region's endpoint"
    )

    @model_validator(mode="after")
    def _external_id_needs_a_role(self) -> Self:
        if self.external_id and not self.role_arn:
            raise field_error("role_arn", "is required with external_id; add it")
        return self

    @property
    def logs_in_as_outwait(self) -> bool:
        return True

    def endpoint_of(self, service: str) -> str | None:
        """None means the region's own. `endpoint` may be a VPC endpoint of EC2, which serves nothing else."""
        given = {"ec2": self.endpoint, "sts": self.sts_endpoint or self.endpoint}
        return {**given, **{str(name): url for name, url in (self.endpoints or {}).items()}}.get(service)
