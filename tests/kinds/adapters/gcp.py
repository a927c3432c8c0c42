from tests.kinds.adapters.fleet import FleetAdapter
from tests.kinds.adapters.gcp_cloudsql import Databases
from tests.kinds.adapters.gcp_groups import ManagedGroups, NodePools

PROJECT = {"provider": "gcp", "project": "acme-dev"}


class Machines(FleetAdapter):
    reads = "GET .*/aggregated/instances"
    writes = "POST .*/(stop|start)"
    too_wide = (PROJECT, {**PROJECT, "labels": {}})

    def selector(self, group):
        return {**PROJECT, "labels": {"group": group}}

    def by_presence(self, tag):
        return {**PROJECT, "labels": {tag: {"present": True}}}


ADAPTERS = {"vm": Machines, "mig": ManagedGroups, "gke": NodePools, "cloudsql": Databases}
