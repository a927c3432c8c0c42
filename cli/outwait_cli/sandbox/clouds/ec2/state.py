"""The first release's names for what is now in `clouds.aws.state`."""

from outwait_cli.sandbox.clouds.aws.groups_state import ACCOUNT
from outwait_cli.sandbox.clouds.aws.state import AwsState as Ec2State
from outwait_cli.sandbox.clouds.aws.state import Bucket, Instance, Limit, RoleSession

__all__ = ["ACCOUNT", "Bucket", "Ec2State", "Instance", "Limit", "RoleSession"]
