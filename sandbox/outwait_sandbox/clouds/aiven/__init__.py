"""A simulated Aiven."""

from outwait_sandbox.clouds.aiven.cloud import AivenCloud

__all__ = ["AivenCloud"]
