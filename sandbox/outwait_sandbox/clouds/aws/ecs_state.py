"""What the simulated AWS remembers of an ECS service, and of its scalable target."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from outwait_sandbox.clouds.aws.groups_state import ACCOUNT

SCALE_IN, SCALE_OUT, SCHEDULED = SUSPENSIONS = (
    "DynamicScalingInSuspended",
    "DynamicScalingOutSuspended",
    "ScheduledScalingSuspended",
)


class Target(NamedTuple):
    least: int
    most: int
    # In the order of SUSPENSIONS.
    suspended: tuple[str, ...] = ()

    def clamp(self, count: int) -> int:
        return min(max(count, self.least), self.most)


class EcsService(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # Unique across the whole simulated cloud.
    name: str
    # The name in the API, for services that share one across clusters.
    shown_as: str | None = None
    cluster: str
    account: str = ACCOUNT
    region: str = "eu-west-1"
    created_at: datetime
    status: str = "ACTIVE"
    tags: dict[str, str] = Field(default_factory=dict)
    desired: int
    running: int
    pending: int = 0
    target: Target | None = None
    # The latest few, newest first.
    events: tuple[tuple[datetime, str], ...] = ()
    # When pending tasks run, surplus ones are gone, running ones crash, a placement is tried again, and the
    # scaling policy next acts.
    timers: dict[Literal["start", "stop", "crash", "place", "alarm"], datetime] = Field(default_factory=dict)

    is_daemon: bool = False
    controller: Literal["ECS", "CODE_DEPLOY", "EXTERNAL"] = "ECS"
    # That of the last deployment. While it is IN_PROGRESS, the one before is listed too.
    rollout: Literal["COMPLETED", "IN_PROGRESS", "FAILED"] = "COMPLETED"
    # Service Connect's log options, where people put tokens.
    log_options: dict[str, str] = Field(default_factory=dict)
    # How long a task takes to start, and to drain and stop.
    start_seconds: float = 35
    stop_seconds: float = 20
    # While it is set, no task can be placed, for this reason.
    placement_failure: str | None = None
    # New tasks exit after this long.
    crashes_after: float | None = None
    protected_until: datetime | None = None
    # A scaling policy moves the count here, within the target's bounds, `alarm_seconds` after each change.
    demand: int | None = None
    alarm_seconds: float = 60
    # The caller has no permission to update it.
    forbidden: bool = False

    @property
    def api_name(self) -> str:
        return self.shown_as or self.name

    @property
    def cluster_arn(self) -> str:
        return cluster_arn(self.account, self.region, self.cluster)

    @property
    def resource_id(self) -> str:
        return f"service/{self.cluster}/{self.api_name}"

    @property
    def arn(self) -> str:
        return f"arn:aws:ecs:{self.region}:{self.account}:{self.resource_id}"


def cluster_arn(account: str, region: str, name: str) -> str:
    return f"arn:aws:ecs:{region}:{account}:cluster/{name}"
