"""What the simulated RDS remembers."""

from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from outwait_sandbox.clouds.aws.groups_state import ACCOUNT


class DatabaseEvent(NamedTuple):
    at: datetime
    category: str
    message: str


class DatabaseStep(NamedTuple):
    at: datetime
    status: str
    # The category and the message of the event that it leaves.
    event: tuple[str, str] | None = None


class Database(BaseModel):
    """An instance, a cluster, or an instance of a cluster."""

    model_config = ConfigDict(extra="forbid")

    # It is unique across the simulated cloud, and stays when the database is renamed.
    name: str
    renamed_to: str | None = None
    created_at: datetime
    account: str = ACCOUNT
    region: str = "eu-west-1"
    is_cluster: bool = False
    # The `name` of the cluster that an instance belongs to.
    cluster: str | None = None
    engine: str = "postgres"
    status: str = "available"
    tags: dict[str, str] = Field(default_factory=dict)
    # More fields of its description, as the API names them, such as MultiAZ.
    described: dict[str, Any] = Field(default_factory=dict)
    # These override the usual durations. For an instance of a cluster, they count from the cluster's call.
    stop_seconds: float | None = None
    start_seconds: float | None = None
    # The caller has no permission to stop or start it.
    forbidden: bool = False
    # The error codes that its next stops or starts get.
    refusals: tuple[str, ...] = ()
    # A start is accepted, and falls back to stopped with an event of this category and message.
    start_failure: tuple[str, str] | None = None
    restarts_at: datetime | None = None
    coming: tuple[DatabaseStep, ...] = ()
    events: tuple[DatabaseEvent, ...] = ()

    @property
    def identifier(self) -> str:
        return self.renamed_to or self.name


class RdsState(BaseModel):
    databases: dict[str, Database] = Field(default_factory=dict)
    # By name, the ARNs of each global database's clusters.
    global_databases: dict[str, list[str]] = Field(default_factory=dict)
    # For an instance on its own. A cluster takes twice as long.
    stop_seconds: float = 180
    start_seconds: float = 240
