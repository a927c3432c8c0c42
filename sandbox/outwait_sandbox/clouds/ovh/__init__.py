"""A simulated OVHcloud."""

from outwait_sandbox.clouds.ovh.cloud import OvhCloud

__all__ = ["OvhCloud"]
