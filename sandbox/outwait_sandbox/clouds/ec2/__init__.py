"""The first release's name for the simulated AWS, which is now in `clouds.aws`."""

from outwait_sandbox.clouds.aws import AwsCloud as Ec2Cloud

__all__ = ["Ec2Cloud"]
