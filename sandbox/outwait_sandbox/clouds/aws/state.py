"""All that the simulated AWS remembers."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from outwait_sandbox.clouds.aws.ecs_state import EcsService
from outwait_sandbox.clouds.aws.eks_state import EksCluster, NodeGroup
from outwait_sandbox.clouds.aws.groups_state import ACCOUNT, Group
from outwait_sandbox.clouds.aws.rds_state import RdsState
from outwait_sandbox.clouds.fleet import FleetMachine, FleetState


class Instance(FleetMachine):
    """`fails_to_start` is a volume whose KMS key the caller may not use."""

    account: str = ACCOUNT
    zone: str = "eu-west-1a"
    # Types such as m5d.large and i3.large have an instance store.
    machine_type: str = "m6i.large"
    root_device: Literal["ebs", "instance-store"] = "ebs"
    spot: Literal["one-time", "persistent"] | None = None
    spot_request_cancelled: bool = False
    spot_launch_group: str | None = None
    spot_zone_group: str | None = None
    scaling_group: str | None = None
    stop_protection: bool = False
    launched_at: datetime | None = None
    # The state reason that `fails_to_start` leaves.
    start_failure: str = "Client.InternalError: Client error on launch"
    state_reason: str | None = None

    @property
    def region(self) -> str:
        return self.zone[:-1]

    @property
    def spot_request(self) -> str | None:
        return f"sir-{self.id[-8:]}" if self.spot else None

    @property
    def is_unstoppable_spot(self) -> bool:
        in_fleet = not self.labels.keys().isdisjoint(("aws:ec2spot:fleet-request-id", "aws:ec2:fleet-id"))
        in_group = self.spot_launch_group or self.spot_zone_group
        return bool(
            self.spot and (self.spot == "one-time" or self.spot_request_cancelled or in_fleet or in_group)
        )


class Limit(BaseModel):
    burst: float
    per_second: float


class Bucket(BaseModel):
    tokens: float
    at: datetime


class RoleSession(BaseModel):
    account: str
    expires_at: datetime


def _published_limits() -> dict[str, Limit]:
    return {
        "DescribeInstances": Limit(burst=100, per_second=20),
        "StartInstances": Limit(burst=5, per_second=2),
        "StartInstances/instances": Limit(burst=1000, per_second=2),
        "StopInstances": Limit(burst=50, per_second=5),
        "StopInstances/instances": Limit(burst=1000, per_second=20),
        "ecs/reads": Limit(burst=100, per_second=20),
        "ecs/writes": Limit(burst=50, per_second=5),
        # A guess, on the low side.
        "RegisterScalableTarget": Limit(burst=20, per_second=4),
        # AWS doesn't publish RDS's limits.
        "rds": Limit(burst=100, per_second=10),
        # All of Auto Scaling's actions share one bucket. AWS doesn't publish its size.
        "autoscaling": Limit(burst=50, per_second=10),
    }


class AwsState(FleetState[Instance]):
    # Each applies to every account and region apart. An action with no limit is never throttled.
    limits: dict[str, Limit] = Field(default_factory=_published_limits)
    buckets: dict[str, Bucket] = Field(default_factory=dict)
    # Actions that the caller may not take, such as StopInstances.
    denied: set[str] = Field(default_factory=set)
    # False: an error doesn't say which instance of a batch caused it.
    errors_name_instances: bool = True
    # The ARNs of the roles that may be assumed, each with the external id that it demands.
    roles: dict[str, str | None] = Field(default_factory=dict)
    # By access key.
    sessions: dict[str, RoleSession] = Field(default_factory=dict)
    # EKS clusters by name, their node groups by "CLUSTER/NAME", and how long a change of sizes takes.
    eks_clusters: dict[str, EksCluster] = Field(default_factory=dict)
    node_groups: dict[str, NodeGroup] = Field(default_factory=dict)
    eks_update_seconds: float = 8
    # The ARNs of ECS clusters, and their services by name.
    ecs_clusters: set[str] = Field(default_factory=set)
    ecs_services: dict[str, EcsService] = Field(default_factory=dict)
    rds: RdsState = Field(default_factory=RdsState)
    # Auto Scaling groups by name, and a heap of the times at which they are due a look.
    groups: dict[str, Group] = Field(default_factory=dict)
    group_agenda: list[tuple[datetime, str]] = Field(default_factory=list)
    # How long a group's instance takes to come into service, and to go.
    launch_seconds: float = 40
    terminate_seconds: float = 30
