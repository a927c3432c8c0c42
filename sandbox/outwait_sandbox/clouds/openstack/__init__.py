"""A simulated OpenStack: Keystone, Nova and Octavia behind one origin."""

from outwait_sandbox.clouds.openstack.cloud import OpenStackCloud

__all__ = ["OpenStackCloud"]
