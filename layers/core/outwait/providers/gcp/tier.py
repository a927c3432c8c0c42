"""The first release's import path. A selector now lives beside the group that it opens."""

from outwait.providers.gcp.machines import CLUSTER_LABEL, GcpTier
from outwait.providers.gcp.names import InfraId, LabelText, ProjectId

__all__ = ["CLUSTER_LABEL", "GcpTier", "InfraId", "LabelText", "ProjectId"]
