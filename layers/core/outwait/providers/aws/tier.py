"""A tier of EC2 instances, as a definition writes it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from outwait.context import Context
from outwait.fields import Text, field_error, matching
from outwait.machines import MachineGroup, Tier
from outwait.selection import Tags, WantedTags, describe_tags

Region = Annotated[Text, matching(r"[a-z]{2,}(?:-[a-z]+)+-[0-9]{1,2}", "give a region such as eu-west-1")]
InfraId = Annotated[
    Text,
    matching(
        r"[a-z0-9][-a-z0-9]{0,62}", "give infraID from the installer's metadata.json, such as dev-x7k2p"
    ),
]


class AwsTier(Tier):
    provider: Literal["aws"]
    region: Region
    infra_id: InfraId | None = Field(None, description="An OpenShift cluster's infrastructure id")
    tags: Tags | None = Field(None, description="An instance must have all of these, exactly")
    discard_instance_store: bool = Field(False, description="Allow stops that erase instance stores")

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        if self.infra_id and self.tags is not None:
            raise field_error("tags", "give infra_id or tags, not both")
        if not self.infra_id and not self.tags:
            raise field_error("tags", "give at least one tag, such as {env: dev}, or give infra_id")
        return self

    def open(self, context: Context, connection: str) -> MachineGroup:
        from outwait.providers.aws.machines import Ec2Machines

        return Ec2Machines(self, context, connection)

    def describe(self) -> str:
        tags = describe_tags(self.wanted_tags)
        return f"aws {self.region}, " + (f"infra_id {self.infra_id}" if self.infra_id else f"tags {tags}")

    @property
    def is_openshift(self) -> bool:
        return self.infra_id is not None

    @property
    def wanted_tags(self) -> WantedTags:
        return self.tags or {f"kubernetes.io/cluster/{self.infra_id}": "owned"}
