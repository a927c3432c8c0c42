"""All that the simulated Cloud SQL remembers, and how its API shows it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from outwait.clock import rfc3339

ROOT_PASSWORD = "sandbox-sql-root-password"


class SqlOperation(BaseModel):
    name: str
    type: str
    inserted_at: datetime
    done_at: datetime
    error: str | None = None

    def as_json(self, database: "Database", now: datetime) -> dict[str, Any]:
        document: dict[str, Any] = {
            "kind": "sql#operation",
            "name": self.name,
            "operationType": self.type,
            "status": "PENDING" if now == self.inserted_at else "RUNNING",
            "insertTime": rfc3339(self.inserted_at),
            "targetId": database.name,
            "targetProject": database.project,
        }
        if now >= self.done_at:
            document |= {"status": "DONE", "endTime": rfc3339(self.done_at)}
            if self.error:
                error = {"kind": "sql#operationError", "code": "INTERNAL_ERROR", "message": self.error}
                document["error"] = {"kind": "sql#operationErrors", "errors": [error]}
        return document


class Database(BaseModel):
    name: str
    project: str = "acme-dev"
    region: str = "europe-west1"
    labels: dict[str, str] = Field(default_factory=dict)
    state: str = "RUNNABLE"
    suspension_reasons: list[str] = Field(default_factory=list)
    type: str = "CLOUD_SQL_INSTANCE"
    primary: str | None = None
    policy: str = "ALWAYS"
    # Whether it takes connections, which the API never says.
    serving: bool = True
    # The policy that its unfinished operation brings about.
    coming: str | None = None
    # Newest first.
    operations: list[SqlOperation] = Field(default_factory=list)
    forbidden: bool = False
    # The message with which its stops and starts fail.
    operation_error: str | None = None

    def as_json(self, replicas: list[str]) -> dict[str, Any]:
        settings = {"kind": "sql#settings", "tier": "db-custom-2-7680", "activationPolicy": self.policy}
        document = {
            "kind": "sql#instance",
            "name": self.name,
            "project": self.project,
            "region": self.region,
            "databaseVersion": "POSTGRES_16",
            "state": self.state,
            "suspensionReason": self.suspension_reasons,
            "instanceType": self.type,
            "masterInstanceName": self.primary and f"{self.project}:{self.primary}",
            "replicaNames": replicas,
            # Google does not say whether this comes back, so here it does.
            "rootPassword": ROOT_PASSWORD,
            "settings": settings | ({"userLabels": self.labels} if self.labels else {}),
        }
        return {name: value for name, value in document.items() if value}


class SqlState(BaseModel):
    databases: dict[str, Database] = Field(default_factory=dict)
    operations_made: int = 0
    stop_seconds: float = 50
    start_seconds: float = 130
    page_size: int = 500
    unreachable_regions: list[str] = Field(default_factory=list)

    # Each of the rest chooses an answer to a question that Google's documents leave open.
    policy_shows_early: bool = True
    failure_keeps_policy: bool = True
    primaries_refuse: bool = True
    busy_status: int = 409
    # How long an instance stays busy after an operation has ended.
    busy_after_seconds: float = 3
