"""The first release's import path. A selector now lives beside the group that it opens."""

from outwait.providers.openstack.servers import OpenStackTier

__all__ = ["OpenStackTier"]
