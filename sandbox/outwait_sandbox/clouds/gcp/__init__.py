"""Compute Engine's instances API, and Google's logins."""

from outwait_sandbox.clouds.gcp.cloud import GcpCloud

__all__ = ["GcpCloud"]
