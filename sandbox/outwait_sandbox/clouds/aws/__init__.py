"""AWS: one module for each service, behind the dispatcher in `cloud.py`."""

from outwait_sandbox.clouds.aws.cloud import AwsCloud

__all__ = ["AwsCloud"]
