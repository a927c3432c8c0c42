"""How databases stop and start over time, and how AWS restarts one that has been stopped for a week."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from outwait_sandbox.clouds.aws.rds_state import Database, DatabaseEvent, DatabaseStep
from outwait_sandbox.clouds.aws.service import AwsService
from outwait_sandbox.clouds.fleet import USUAL_AGE

_LONGEST_STOP = timedelta(days=7)
_KEPT_EVENTS = 10
# By default a cluster's instances stop before it does, and become available after it does.
_SHARE_OF_THE_CLUSTERS_TIME = {"stop": 0.75, "start": 1.25}


class Databases(AwsService):
    def add_database(self, name: str, **fields: Any) -> Database:
        """Months old, and available. `fields` are those of Database."""
        databases = self.current().rds.databases
        if name in databases:
            raise ValueError(f"The simulated cloud already has a database named {name}.")
        databases[name] = Database(name=name, **{"created_at": self.now - USUAL_AGE} | fields)
        return databases[name]

    def add_database_cluster(self, name: str, instances: int = 2, **fields: Any) -> Database:
        """Its instances are named NAME-1, NAME-2 and so on, and have its tags."""
        cluster = self.add_database(name, is_cluster=True, **{"engine": "aurora-postgresql"} | fields)
        shared = cluster.model_dump(include={"account", "region", "engine", "status", "tags"})
        for number in range(1, instances + 1):
            self.add_database(f"{name}-{number}", cluster=name, **shared)
        return cluster

    def database(self, name: str) -> Database:
        return self.current().rds.databases[name]

    def hold_database(self, name: str, status: str, seconds: float | None = None) -> None:
        """Put it in any status, known or not. After `seconds` it is available."""
        database = self.database(name)
        database.status = status
        database.coming = () if seconds is None else (DatabaseStep(self._after(seconds), "available"),)

    def switch_database(self, name: str, action: str) -> None:
        """Begin a "stop" or a "start", as somebody else might."""
        self._switch_database(self.database(name), action, self.now)

    def delete_database(self, name: str) -> None:
        for each in (*self._instances_of(self.database(name)), self.database(name)):
            del self.state.rds.databases[each.name]

    def advance(self) -> None:
        super().advance()
        # A cluster's restart gives its instances new steps, so clusters go first.
        for database in sorted(self.state.rds.databases.values(), key=lambda each: not each.is_cluster):
            self._take_database_steps(database)
            while database.restarts_at and database.restarts_at <= self.now:
                at = database.restarts_at
                message = "is being started due to it exceeding the maximum allowed time being stopped."
                _record(database, at, "notification", f"{_title(database)} {message}")
                self._switch_database(database, "start", at)
                self._take_database_steps(database)

    def _take_database_steps(self, database: Database) -> None:
        while database.coming and database.coming[0].at <= self.now:
            step, database.coming = database.coming[0], database.coming[1:]
            database.status = step.status
            if step.event:
                _record(database, step.at, *step.event)
            if step.status == "stopped" and not database.cluster:
                database.restarts_at = step.at + _LONGEST_STOP

    def _instances_of(self, cluster: Database) -> Sequence[Database]:
        databases = self.state.rds.databases.values() if cluster.is_cluster else ()
        return [each for each in databases if each.cluster == cluster.name]

    def _switch_database(self, database: Database, action: str, at: datetime) -> None:
        usual = getattr(self.state.rds, f"{action}_seconds") * (2 if database.is_cluster else 1)
        failure = database.start_failure if action == "start" else None
        during, after = ("stopping", "stopped") if action == "stop" else ("starting", "available")
        for each in (database, *self._instances_of(database)):
            seconds = getattr(each, f"{action}_seconds")
            if seconds is None:
                seconds = usual * (_SHARE_OF_THE_CLUSTERS_TIME[action] if each.cluster and not failure else 1)
            event = failure or (
                "notification",
                f"{_title(each)} {'stopped' if action == 'stop' else 'started'}",
            )
            each.status, each.restarts_at = during, None
            each.coming = (
                DatabaseStep(at + timedelta(seconds=seconds), "stopped" if failure else after, event),
            )


def _title(database: Database) -> str:
    return "DB cluster" if database.is_cluster else "DB instance"


def _record(database: Database, at: datetime, category: str, message: str) -> None:
    database.events = (*database.events, DatabaseEvent(at, category, message))[-_KEPT_EVENTS:]
