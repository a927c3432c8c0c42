"""The RDS API, which also serves Aurora, DocumentDB and Neptune. Only it lists their clusters with tags."""

from datetime import datetime
from itertools import chain
from typing import Any, ClassVar, NamedTuple

from outwait.errors import Conflict, ProviderFailed
from outwait.providers.aws.client import Aws, Raced
from outwait.providers.aws.rds_reading import Database, read_cluster, read_instance

_PAGE_SIZE = 100


class Event(NamedTuple):
    at: datetime
    message: str
    is_failure: bool


class Rds(Aws[Any]):
    service = "rds"
    title = "RDS"
    parameter = "RdsEnabled"
    meanings: ClassVar = {
        # These mean busy, already there, or renamed. The next read tells which.
        **dict.fromkeys(
            (
                "InvalidDBInstanceState",
                "InvalidDBClusterStateFault",
                "InvalidDBShardGroupState",
                "DBInstanceNotFound",
                "DBClusterNotFoundFault",
            ),
            Raced,
        ),
        **dict.fromkeys(
            (
                "KMSKeyNotAccessibleFault",
                "InvalidVPCNetworkStateFault",
                "InvalidSubnet",
                "DBSubnetGroupDoesNotCoverEnoughAZs",
                "DBSubnetGroupNotFoundFault",
                "AuthorizationNotFound",
                "VpcEncryptionControlViolationException",
            ),
            ProviderFailed,
        ),
        "InvalidParameterCombination": Conflict,
    }

    def clusters(self) -> list[Database]:
        pages = self.pages("describe_db_clusters", "DBClusters", read_cluster, MaxRecords=_PAGE_SIZE)
        return list(chain.from_iterable(pages))

    def instances(self) -> list[Database]:
        pages = self.pages("describe_db_instances", "DBInstances", read_instance, MaxRecords=_PAGE_SIZE)
        return list(chain.from_iterable(pages))

    def global_sizes(self) -> dict[str, int]:
        """By name, how many clusters each global database has."""

        def size(database: Any) -> tuple[str, int]:
            return database["GlobalClusterIdentifier"], len(database["GlobalClusterMembers"])

        pages = self.pages("describe_global_clusters", "GlobalClusters", size, MaxRecords=_PAGE_SIZE)
        return dict(chain.from_iterable(pages))

    def events(self, database: Database, since: datetime) -> list[Event]:
        """Oldest first."""

        def read(event: Any) -> Event:
            is_failure = "failure" in event.get("EventCategories", ())
            return Event(event["Date"], self._quotable(event["Message"]), is_failure)

        source = {"SourceType": database.type, "SourceIdentifier": database.member.name}
        pages = self.pages(
            "describe_events", "Events", read, StartTime=since, MaxRecords=_PAGE_SIZE, **source
        )
        return sorted(chain.from_iterable(pages), key=lambda event: event.at)

    def send(self, action: str, database: Database) -> None:
        """`action` is "stop" or "start"."""
        is_cluster = database.type == "db-cluster"
        operation = f"{action}_db_cluster" if is_cluster else f"{action}_db_instance"
        named = {"DBClusterIdentifier" if is_cluster else "DBInstanceIdentifier": database.member.name}
        self.call(lambda client: getattr(client, operation)(**named), write=True)
