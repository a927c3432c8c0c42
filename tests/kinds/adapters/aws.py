from tests.kinds.adapter import Adapter
from tests.kinds.adapters.aws_ecs import EcsServices
from tests.kinds.adapters.aws_eks import NodeGroups
from tests.kinds.adapters.aws_rds import Databases
from tests.kinds.adapters.fleet import FleetAdapter

REGION = {"provider": "aws", "region": "eu-west-1"}
GROUPS = {**REGION, "kind": "asg"}


class Instances(FleetAdapter):
    reads = "Action=DescribeInstances$"
    writes = "Action=(Stop|Start)Instances"
    too_wide = (REGION, {**REGION, "tags": {}})

    def selector(self, group):
        return {**REGION, "tags": {"group": group}}

    def by_presence(self, tag):
        return {**REGION, "tags": {tag: {"present": True}}}


class ScalingGroups(Adapter):
    reads = "Action=DescribeAutoScalingGroups"
    writes = "Action=UpdateAutoScalingGroup"
    too_wide = (GROUPS, {**GROUPS, "tags": {}}, {**GROUPS, "names": []})

    def add(self, name, group):
        extra = len(self.cloud.state.groups)
        self.cloud.add_group(
            name, min_size=2 + extra, max_size=6 + extra, desired=3 + extra, tags={"group": group}
        )

    def selector(self, group):
        return {**GROUPS, "tags": {"group": group}}

    def by_names(self, names):
        return {**GROUPS, "names": names}

    def by_presence(self, tag):
        return {**GROUPS, "tags": {tag: {"present": True}}}

    def is_awake(self, name):
        group = self.cloud.group(name)
        return group.in_service == group.desired > 0

    def is_asleep(self, name):
        return self.settings(name) == (0, 0, 0) and not self.cloud.group(name).instances

    def settings(self, name):
        group = self.cloud.group(name)
        return group.min_size, group.max_size, group.desired

    def put_to_sleep(self, name):
        self.cloud.resize_group(name, 0, 0, 0)

    def resize(self, name, size):
        self.cloud.resize_group(name, 0, size, size)

    def size(self, name):
        return self.cloud.group(name).desired

    def mark(self, name, mark):
        self.cloud.group(name).tags[mark] = ""

    def delete(self, name):
        self.cloud.delete_group(name)

    def refuse_writes(self, name, refuses=True):
        self.cloud.group(name).forbidden = refuses


ADAPTERS = {"vm": Instances, "asg": ScalingGroups, "eks": NodeGroups, "ecs": EcsServices, "rds": Databases}
