"""A tier of Compute Engine machines, as a definition writes it."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from outwait.context import Context
from outwait.fields import Text, field_error, matching, quoted
from outwait.machines import MachineGroup, Tier
from outwait.selection import Present, describe_tags, has_tags, or_present

CLUSTER_LABEL = "kubernetes-io-cluster-"


def _label_text(text: str) -> str:
    """Google allows no other characters in a label, so none can change the meaning of a filter."""
    if not re.fullmatch(r"[\w-]{1,63}", text) or text != text.lower():
        raise ValueError(
            f"{quoted(text)} cannot be in a label; use up to 63 lowercase letters, digits, _ and -"
        )
    return text


LabelText = Annotated[Text, AfterValidator(_label_text)]
LabelValue = Annotated[str | Present, *or_present(LabelText)]
ProjectId = Annotated[
    Text,
    matching(
        r"(?:[-a-z0-9.]+:)?[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?",
        "give the project's id, such as acme-dev, and not its display name",
    ),
]
InfraId = Annotated[
    Text,
    matching(r"[a-z][-a-z0-9]{0,40}", "give infraID from the installer's metadata.json, such as dev-x7k2p"),
]


class GcpTier(Tier):
    provider: Literal["gcp"]
    project: ProjectId = Field(description="The project's id")
    infra_id: InfraId | None = Field(None, description="An OpenShift cluster's infrastructure id")
    labels: dict[LabelText, LabelValue] | None = Field(None, description="A machine must have all of these")
    discard_local_ssd: bool = Field(False, description="Allow stops that erase local SSDs")

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        if self.infra_id and self.labels is not None:
            raise field_error("labels", "give infra_id or labels, not both")
        if not self.infra_id and not self.labels:
            raise field_error("labels", "give at least one label, such as {env: dev}, or give infra_id")
        return self

    def open(self, context: Context, connection: str) -> MachineGroup:
        from outwait.providers.gcp.machines import GcpMachines

        return GcpMachines(self, context, connection)

    def describe(self) -> str:
        labels = describe_tags(self.labels or {})
        return f"gcp {self.project}, " + (
            f"infra_id {self.infra_id}" if self.infra_id else f"labels {labels}"
        )

    @property
    def is_openshift(self) -> bool:
        return self.infra_id is not None

    def filters(self) -> list[str]:
        """Lists that together hold every member. One filter can't mix a label with a regular expression."""
        if self.infra_id:
            return [f'labels.{CLUSTER_LABEL}{self.infra_id} = "owned"', f'name eq "{self.infra_id}-.*"']
        terms = (
            f'(labels.{key} = "{value}")' if isinstance(value, str) else f"(labels.{key}:*)"
            for key, value in (self.labels or {}).items()
        )
        return [" ".join(terms)]

    def selects(self, name: str, labels: Mapping[str, str]) -> bool:
        if self.labels:
            return has_tags(labels, self.labels)
        own = f"{CLUSTER_LABEL}{self.infra_id}"
        claimed_by_another = any(key.startswith(CLUSTER_LABEL) and key != own for key in labels)
        return labels.get(own) == "owned" or (name.startswith(f"{self.infra_id}-") and not claimed_by_another)
