"""What the simulated AWS remembers of an Auto Scaling group."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

# The account of any caller that has assumed no role.
ACCOUNT = "123456789012"


class GroupInstance(BaseModel):
    """Only Auto Scaling shows it. EC2's own list does not."""

    id: str
    state: str = "InService"
    healthy: bool = True
    protected: bool = False
    # When it leaves its present state. None means never.
    until: datetime | None = None

    @property
    def counts(self) -> bool:
        """Whether it is part of the desired capacity."""
        return self.state == "InService" or self.state.startswith("Pending")


class Activity(NamedTuple):
    at: datetime
    status: str
    description: str
    message: str | None = None


class WarmPool(NamedTuple):
    state: Literal["Stopped", "Running", "Hibernated"] = "Stopped"
    min_size: int = 0
    # Instead of the group's maximum.
    max_prepared: int | None = None


class Group(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # Unique across the whole simulated cloud.
    name: str
    # The name in the API, for groups that share one across accounts or regions.
    shown_as: str | None = None
    account: str = ACCOUNT
    region: str = "eu-west-1"
    created_at: datetime
    min_size: int
    max_size: int
    desired: int
    tags: dict[str, str] = Field(default_factory=dict)
    instances: list[GroupInstance] = Field(default_factory=list)
    # The latest few, oldest first.
    activities: list[Activity] = Field(default_factory=list)
    launched: int = 0
    # When it is next looked at.
    due: datetime | None = None

    # Launches draw on the state's `capacity` for this type.
    machine_type: str = "m6i.large"
    # What each instance adds to the capacity. Replies show it only if `shows_weights`.
    weight: int = 1
    shows_weights: bool = False
    capacity_type: Literal["units", "vcpu", "memory-mib"] | None = None
    # Processes such as Launch and Terminate.
    suspended: tuple[str, ...] = ()
    protects_new_instances: bool = False
    # How long a lifecycle hook holds each instance.
    launch_hook_seconds: float = 0
    terminate_hook_seconds: float = 0
    warm_pool: WarmPool | None = None
    # While it is set, every launch fails with this message.
    launch_failure: str | None = None
    # A scaling policy moves the desired capacity here, within the limits, `policy_seconds` after each resize.
    policy_desired: int | None = None
    policy_seconds: float = 1
    policy_at: datetime | None = None
    # The AWS service that alone may change it.
    operator: str | None = None
    deleting: bool = False
    # The caller has no permission to update it.
    forbidden: bool = False
    # The codes that its next updates are refused with, such as ResourceContention.
    refusals: tuple[str, ...] = ()

    @property
    def api_name(self) -> str:
        return self.shown_as or self.name

    @property
    def sizes(self) -> tuple[int, int, int]:
        return self.min_size, self.max_size, self.desired

    @property
    def in_service(self) -> int:
        return sum(instance.state == "InService" and instance.healthy for instance in self.instances)

    @property
    def capacity(self) -> int:
        return self.weight * sum(instance.counts for instance in self.instances)

    @property
    def warm_pool_size(self) -> int:
        pool = self.warm_pool
        if pool is None:
            return 0
        prepared = self.max_size if pool.max_prepared is None else pool.max_prepared
        return max(prepared - self.desired, pool.min_size)
