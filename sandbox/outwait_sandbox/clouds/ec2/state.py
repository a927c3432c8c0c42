"""The first release's names for what is now in `clouds.aws.state`."""

from outwait_sandbox.clouds.aws.groups_state import ACCOUNT
from outwait_sandbox.clouds.aws.state import AwsState as Ec2State
from outwait_sandbox.clouds.aws.state import Bucket, Instance, Limit, RoleSession

__all__ = ["ACCOUNT", "Bucket", "Ec2State", "Instance", "Limit", "RoleSession"]
