"""The Cloud SQL Admin API: listing instances, changing their activation policy, and their operations."""

import json
import uuid
from datetime import timedelta
from typing import Any

import httpx

from outwait_sandbox.clouds.base import SimulatedCloud
from outwait_sandbox.clouds.fleet import digest
from outwait_sandbox.clouds.gcp import logins
from outwait_sandbox.clouds.gcp.documents import Json
from outwait_sandbox.clouds.gcp.errors import ApiError, invalid
from outwait_sandbox.clouds.gcp.masks import masked
from outwait_sandbox.clouds.gcp.sql_state import Database, SqlOperation, SqlState
from outwait_sandbox.clouds.gcp.state import GcpState

PREFIX = "/sqladmin/v1/projects/"

_OPERATIONS_KEPT = 30
_STOPPED_ALREADY = (
    "Invalid request: Instance properties other than activation policy are not allowed to be updated "
    "when the instance is stopped."
)


class CloudSql:
    """Effects are (name, "stop" or "start", "Cloud SQL"). Knobs are in `state`."""

    def __init__(self, cloud: SimulatedCloud[GcpState]) -> None:
        self._cloud = cloud

    @property
    def state(self) -> SqlState:
        return self._cloud.state.sql

    def add(self, name: str, **fields: Any) -> Database:
        """Running, unless `fields` (those of Database) say otherwise."""
        database = Database(name=name, **{"serving": fields.get("policy") != "NEVER"} | fields)
        self.state.databases[name] = database
        self._cloud.state.projects.add(database.project)
        return database

    def database(self, name: str) -> Database:
        return self._cloud.current().sql.databases[name]

    def begin(self, database: Database, type_: str, seconds: float, error: str | None = None) -> SqlOperation:
        """Begin an operation, such as a BACKUP_VOLUME."""
        self.state.operations_made += 1
        operation = SqlOperation(
            name=str(uuid.UUID(digest("sql", self.state.operations_made)[:32])),
            type=type_,
            inserted_at=self._cloud.now,
            done_at=self._cloud.now + timedelta(seconds=seconds),
            error=error,
        )
        database.operations = [operation, *database.operations][:_OPERATIONS_KEPT]
        return operation

    def set_policy(self, database: Database, policy: str) -> SqlOperation:
        """As a person would, so that nothing is logged."""
        state, error = self.state, database.operation_error
        if state.policy_shows_early and (not error or state.failure_keeps_policy):
            database.policy = policy
        database.coming = None if error else policy
        seconds = state.stop_seconds if policy == "NEVER" else state.start_seconds
        return self.begin(database, "UPDATE", seconds, error)

    def advance(self) -> None:
        for database in self.state.databases.values():
            if database.coming and database.operations[0].done_at <= self._cloud.now:
                database.policy, database.serving = database.coming, database.coming == "ALWAYS"
                database.coming = None

    def answer(self, request: httpx.Request) -> httpx.Response:
        logins.check_bearer(self._cloud.state, self._cloud.now, request)
        project, *path = request.url.path.removeprefix(PREFIX).split("/")
        query, now = request.url.params, self._cloud.now
        match request.method, path:
            case "GET", ["instances"]:
                self._admit(project, "list")
                document = self._list(project, query)
            case "GET", ["instances", name]:
                self._admit(project, "get")
                document = self._show(self._find(project, name))
            case "PATCH", ["instances", name]:
                self._admit(project, "update")
                database = self._find(project, name)
                document = self._patch(database, request).as_json(database, now)
            case "GET", ["operations"]:
                self._admit(project, "get")
                items = self._operations(project, query.get("instance"))[: _page_size(query)]
                document = {"kind": "sql#operationsList", **({"items": items} if items else {})}
            case "GET", ["operations", name]:
                self._admit(project, "get")
                document = next((each for each in self._operations(project) if each["name"] == name), {})
                if not document:
                    raise ApiError(404, "operationDoesNotExist", "The Cloud SQL operation does not exist.")
            case _:
                return httpx.Response(404, text="Not Found")
        return httpx.Response(200, json=masked(document, query.get("fields")))

    def _admit(self, project: str, verb: str) -> None:
        if f"cloudsql.instances.{verb}" in self._cloud.state.denied:
            raise _not_authorized()
        if project not in self._cloud.state.projects:
            raise ApiError(400, "errorInvalidProject", "Project specified in the request is invalid.")

    def _find(self, project: str, name: str) -> Database:
        database = self.state.databases.get(name)
        if not database or database.project != project:
            raise ApiError(404, "instanceDoesNotExist", "The Cloud SQL instance does not exist.")
        return database

    def _replicas(self, database: Database) -> list[str]:
        return [each.name for each in self.state.databases.values() if each.primary == database.name]

    def _show(self, database: Database) -> Json:
        return database.as_json(self._replicas(database))

    def _list(self, project: str, query: httpx.QueryParams) -> Json:
        down, size = self.state.unreachable_regions, min(_page_size(query), self.state.page_size)
        remaining = [
            each
            for name, each in sorted(self.state.databases.items())
            if each.project == project and each.region not in down and name > query.get("pageToken", "")
        ]
        page = {
            "kind": "sql#instancesList",
            "items": [self._show(each) for each in remaining[:size]],
            "nextPageToken": len(remaining) > size and remaining[size - 1].name,
            "warnings": [
                {"code": "REGION_UNREACHABLE", "message": "The region is unreachable.", "region": region}
                for region in down
            ],
        }
        return {name: value for name, value in page.items() if value}

    def _operations(self, project: str, instance: str | None = None) -> list[Json]:
        databases = [self._find(project, instance)] if instance else self.state.databases.values()
        found = (
            each.as_json(database, self._cloud.now)
            for database in databases
            if database.project == project
            for each in database.operations
        )
        return sorted(found, key=lambda each: each["insertTime"], reverse=True)

    def _patch(self, database: Database, request: httpx.Request) -> SqlOperation:
        if database.forbidden:
            raise _not_authorized()
        try:
            policy = json.loads(request.content)["settings"]["activationPolicy"]
        except (ValueError, TypeError, KeyError):
            raise invalid("settings", "", "Only activationPolicy is simulated.") from None
        if policy not in ("ALWAYS", "NEVER"):
            raise invalid("settings.activationPolicy", policy)
        busy_after = timedelta(seconds=self.state.busy_after_seconds)
        if database.operations and self._cloud.now < database.operations[0].done_at + busy_after:
            message = "Operation failed because another operation was already in progress."
            raise ApiError(self.state.busy_status, "operationInProgress", message)
        if database.state != "RUNNABLE":
            raise ApiError(
                409, "invalidState", "The instance is not in an appropriate state for the request."
            )
        if policy == "NEVER":
            if database.policy == "NEVER":
                raise ApiError(400, "invalid", _STOPPED_ALREADY)
            if database.primary or (self.state.primaries_refuse and self._replicas(database)):
                raise ApiError(400, "invalidOperation", "This operation is not valid for this instance.")
        self._cloud.log_effect(database.name, "stop" if policy == "NEVER" else "start", "Cloud SQL")
        return self.set_policy(database, policy)


def _page_size(query: httpx.QueryParams) -> int:
    asked = query.get("maxResults", "0")
    if not asked.isdecimal():
        raise invalid("maxResults", asked)
    return min(int(asked) or 500, 1000)


def _not_authorized() -> ApiError:
    return ApiError(403, "notAuthorized", "The client is not authorized to make this request.")
