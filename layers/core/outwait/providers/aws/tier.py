"""The first release's import path. A selector now lives beside the group that it opens."""

from outwait.providers.aws.client import Region
from outwait.providers.aws.machines import AwsTier, InfraId

__all__ = ["AwsTier", "InfraId", "Region"]
