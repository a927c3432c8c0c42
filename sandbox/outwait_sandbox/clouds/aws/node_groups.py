"""How EKS passes a node group's sizes on to its Auto Scaling group over time."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from outwait_sandbox.clouds.aws.eks_state import EksCluster, NodeGroup, Sizes, Update
from outwait_sandbox.clouds.aws.groups import Groups
from outwait_sandbox.clouds.aws.groups_state import Group
from outwait_sandbox.clouds.fleet import USUAL_AGE, digest

_KEPT_UPDATES = 4
# A version update adds twice the number of zones to the maximum and the desired capacity.
_SURGE = 6


class NodeGroups(Groups):
    def add_eks_cluster(self, name: str, **fields: Any) -> None:
        """`fields` are those of EksCluster. It replaces a cluster of that name, and keeps its node groups."""
        self.current().eks_clusters[name] = EksCluster(self.now - USUAL_AGE, **fields)

    def add_node_group(self, cluster: str, name: str, sizes: Sizes = (2, 6, 3), **fields: Any) -> NodeGroup:
        """Months old and in service, in a cluster that is added if need be. `fields` are NodeGroup's."""
        if cluster not in self.current().eks_clusters:
            self.add_eks_cluster(cluster)
        place = self.state.eks_clusters[cluster]
        group = self.add_group(
            f"eks-{name}-{UUID(digest(cluster, name)[:32])}",
            min_size=sizes[0],
            max_size=sizes[1],
            desired=sizes[2],
            account=place.account,
            region=place.region,
            tags={"eks:cluster-name": cluster, "eks:nodegroup-name": name},
            # EKS drains each node under a lifecycle hook.
            terminate_hook_seconds=60,
        )
        node_group = NodeGroup(
            cluster=cluster,
            name=name,
            created_at=group.created_at,
            sizes=sizes,
            scaling_group=group.name,
            **fields,
        )
        self.state.node_groups[node_group.key] = node_group
        return node_group

    def node_group(self, key: str) -> NodeGroup:
        """`key` is "CLUSTER/NAME"."""
        return self.current().node_groups[key]

    def nodes_of(self, key: str) -> Group:
        return self.group(self.node_group(key).scaling_group)

    def resize_node_group(self, key: str, sizes: Sizes) -> None:
        """As somebody else's update would, once it has ended."""
        self.resize_group(self.node_group(key).scaling_group, *sizes)
        self.node_group(key).sizes = sizes

    def upgrade_node_group(self, key: str, seconds: float) -> None:
        """Begin a version update, which inflates the Auto Scaling group until it ends."""
        nodes = self.nodes_of(key)
        self._begin(self.node_group(key), nodes.sizes, seconds, type="VersionUpdate")
        self._resize(nodes, nodes.min_size, nodes.max_size + _SURGE, nodes.desired + _SURGE)

    def delete_node_group(self, key: str) -> None:
        self.delete_group(self.current().node_groups.pop(key).scaling_group)

    def advance(self) -> None:
        now = self.now
        ended = [(it.due, key) for key, it in self.state.node_groups.items() if it.due and it.due <= now]
        for due, key in sorted(ended):
            self.now = due
            super().advance()
            self._finish(self.state.node_groups[key])
        self.now = now
        super().advance()

    def _begin(
        self, group: NodeGroup, sizes: Sizes, seconds: float, token: str = "", **fields: Any
    ) -> Update:
        update_id = str(UUID(digest(group.key, self.now, group.updates)[:32]))
        update = Update(update_id, token, self.now, sizes, **fields)
        group.updates, group.due = (*group.updates, update)[-_KEPT_UPDATES:], self._after(seconds)
        return update

    def _finish(self, group: NodeGroup) -> None:
        update, nodes = group.updates[-1], self.state.groups.get(group.scaling_group)
        failures: Sequence[tuple[str, str]] = group.failures
        if nodes is None or failures:
            error = failures[0] if failures else ("Unknown", "The Auto Scaling group was not found.")
            update, group.failures = update._replace(status="Failed", error=error), group.failures[1:]
        else:
            update, group.sizes = update._replace(status="Successful"), update.sizes
            grows = update.sizes[2] > nodes.capacity
            self._resize(nodes, *update.sizes)
            if grows:
                failure = nodes.activities[-1].message if nodes.activities else None
                group.issues = {"AsgInstanceLaunchFailures": failure} if failure else {}
        group.updates, group.due = (*group.updates[:-1], update), None
