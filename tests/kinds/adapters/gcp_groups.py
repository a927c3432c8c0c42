from outwait_sandbox.clouds.gcp.groups_state import Autoscaler
from tests.kinds.adapter import Adapter

MIG = {"provider": "gcp", "kind": "mig", "project": "acme-dev"}
GKE = {
    "provider": "gcp",
    "kind": "gke",
    "project": "acme-dev",
    "location": "europe-west1",
    "cluster": "shops",
}


class ManagedGroups(Adapter):
    """The first group is regional and autoscaled, and the others are zonal."""

    reads = "GET .*/aggregated/instanceGroupManagers"
    writes = "POST .*/resize|PATCH .*/autoscalers"
    too_wide = (MIG, {**MIG, "labels": {}}, {**MIG, "names": []})

    def add(self, name, group):
        extra = len(self.cloud.groups.state.by_name)
        first = {"location": "europe-west1", "autoscaler": Autoscaler(mode="ONLY_SCALE_OUT")}
        self.cloud.groups.add(name, 3 + extra, labels={"group": group}, **({} if extra else first))

    def selector(self, group):
        return {**MIG, "labels": {"group": group}}

    def by_names(self, names):
        return {**MIG, "names": names}

    def by_presence(self, tag):
        return {**MIG, "labels": {tag: {"present": True}}}

    def is_awake(self, name):
        group = self.cloud.groups[name]
        return group.in_service == group.size > 0

    def is_asleep(self, name):
        return self.settings(name) in ((0, None), (0, "OFF")) and not self.cloud.groups[name].vms

    def settings(self, name):
        group = self.cloud.groups[name]
        return group.size, group.autoscaler and group.autoscaler.mode

    def put_to_sleep(self, name):
        if autoscaler := self.cloud.groups[name].autoscaler:
            autoscaler.mode = "OFF"
        self.resize(name, 0)

    def resize(self, name, size):
        self.cloud.groups.resize(self.cloud.groups[name], size)

    def size(self, name):
        return self.cloud.groups[name].size

    def mark(self, name, mark):
        self.cloud.groups[name].labels[mark] = ""

    def delete(self, name):
        self.cloud.groups.delete(name)

    def refuse_writes(self, name, refuses=True):
        self.cloud.groups[name].forbidden = refuses


class NodePools(Adapter):
    """All are in one cluster. The first is autoscaled and has two zones, and the others have one."""

    reads = "GET .*/clusters/"
    writes = "POST .*:set(Size|Autoscaling)"
    too_wide = (
        {name: value for name, value in GKE.items() if name != "cluster"},
        {**GKE, "location": "-"},
        {**GKE, "names": []},
    )

    def __init__(self, world, provider):
        super().__init__(world, provider)
        self.cloud.gke.add_cluster("shops")
        self.names = {}

    def pool(self, name):
        return self.cloud.gke["shops"].pools[name]

    def groups(self, name):
        return self.cloud.gke.groups_of(self.pool(name))

    def add(self, name, group):
        if extra := len(self.cloud.gke["shops"].pools):
            self.cloud.gke.add_pool("shops", name, [3 + extra])
        else:
            self.cloud.gke.add_pool("shops", name, [2, 2], autoscaling={"enabled": True, "maxNodeCount": 2})
        self.names.setdefault(group, []).append(name)

    def selector(self, group):
        return self.by_names(list(self.names.get(group, ())))

    def by_names(self, names):
        return {**GKE, "names": names}

    def is_awake(self, name):
        return all(group.in_service == group.size > 0 for group in self.groups(name))

    def is_asleep(self, name):
        return not self.pool(name).autoscaling and not any(it.size or it.vms for it in self.groups(name))

    def settings(self, name):
        return [group.size for group in self.groups(name)], dict(self.pool(name).autoscaling)

    def put_to_sleep(self, name):
        self.pool(name).autoscaling = {}
        self.resize(name, 0)

    def resize(self, name, size):
        for group in self.groups(name):
            self.cloud.groups.resize(group, size)

    def size(self, name):
        return sum(group.size for group in self.groups(name))

    def mark(self, name, mark):
        self.pool(name).labels[mark] = ""

    def delete(self, name):
        self.cloud.gke.delete_pool("shops", name)

    def refuse_writes(self, name, refuses=True):
        self.pool(name).forbidden = refuses

    def written(self, name):
        return super().written(f"shops/{name}")
