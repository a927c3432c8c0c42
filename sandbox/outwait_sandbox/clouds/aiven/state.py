"""What the simulated Aiven account holds, and how the API shows it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from outwait.clock import rfc3339


class Peering(BaseModel):
    peer_vpc: str
    state: str

    def as_json(self, created: datetime) -> dict[str, Any]:
        return {
            "peer_cloud_account": "123456789012",
            "peer_vpc": self.peer_vpc,
            "peer_azure_app_id": "",
            "peer_azure_tenant_id": "",
            "peer_resource_group": "",
            "state": self.state,
            "state_info": {"message": self.state.capitalize(), "type": self.state.lower()},
            "user_peer_network_cidrs": [],
            "vpc_peering_connection_type": "aws-vpc-peering-connection",
            "create_time": rfc3339(created),
            "update_time": rfc3339(created),
        }


class Vpc(BaseModel):
    id: str
    project: str
    cloud_name: str
    network_cidr: str
    state: str = "APPROVED"
    """One of Aiven's states, or FORGOTTEN once the API no longer shows it."""
    created: datetime
    updated: datetime
    changes_at: datetime | None = None
    occupied_until: datetime | None = None
    peerings: list[Peering] = []

    def as_list_entry(self) -> dict[str, Any]:
        return {
            "project_vpc_id": self.id,
            "cloud_name": self.cloud_name,
            "network_cidr": self.network_cidr,
            "state": self.state,
            "create_time": rfc3339(self.created),
            "update_time": rfc3339(self.updated),
        }

    def as_json(self) -> dict[str, Any]:
        peerings = [peering.as_json(self.created) for peering in self.peerings]
        return self.as_list_entry() | {"peering_connections": peerings}


class Service(BaseModel):
    name: str
    project: str
    cloud_name: str
    vpc_id: str | None
    state: str
    type: str = "pg"
    tags: dict[str, str] = {}
    backups: int = 2
    termination_protection: bool = False
    missing_wal: bool = False
    """Its backup lacks some of the write-ahead log, so a power-off would be unclean."""
    forbidden: bool = False
    lost_data: bool = False
    off_since: datetime | None = None
    changes_at: datetime | None = None

    def as_json(self, now: datetime) -> dict[str, Any]:
        return {
            "service_name": self.name,
            "service_type": self.type,
            "plan": "startup-4",
            "cloud_name": self.cloud_name,
            "project_vpc_id": self.vpc_id,
            "state": self.state,
            # As at Aiven, the list of services carries their passwords.
            "service_uri": f"postgres://avnadmin:sandbox-service-password@{self.name}.example.net:12691/defaultdb",
            "group_list": ["default"],
            "service_integrations": [],
            "termination_protection": self.termination_protection,
            "tags": self.tags,
            "backups": [
                {"backup_name": f"backup-{number}", "backup_time": rfc3339(now), "data_size": 35_000_000}
                for number in range(self.backups)
            ],
            "user_config": {},
            "create_time": rfc3339(now),
            "update_time": rfc3339(now),
        }


class AivenState(BaseModel):
    token: str = "sandbox-aiven-token"
    projects: list[str] = []
    vpcs: list[Vpc] = []
    services: list[Service] = []
    build_seconds: float | None = 150
    """How long a VPC stays APPROVED. None, here and in the next two, means for ever."""
    delete_seconds: float | None = 90
    deleted_listed_seconds: float | None = None
    unlisted_seconds: float = 0
    """How long lists leave a new VPC out."""
    one_vpc_per_cloud: bool = False
    """Off, a repeated create makes a second VPC. On, it gets 409."""
    services_hang_deletion: bool = False
    """Off, deleting a VPC that holds services gets 409. On, it is accepted and never ends."""
    power_off_seconds: float = 25
    power_on_seconds: float = 240
    state_while_powering_off: str = "RUNNING"
    lists_give_backups: bool = True
    limited_until: datetime | None = None
