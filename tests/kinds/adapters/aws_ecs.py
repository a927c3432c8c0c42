from outwait_sandbox.clouds.aws.ecs_state import SUSPENSIONS, Target
from tests.kinds.adapter import Adapter

REGION = {"provider": "aws", "kind": "ecs", "region": "eu-west-1"}
CLUSTER = {**REGION, "cluster": "shop"}


class EcsServices(Adapter):
    reads = "Action=(ListServices|DescribeServices|DescribeScalableTargets)"
    writes = "Action=(UpdateService|RegisterScalableTarget)"
    too_wide = (REGION, {**REGION, "tags": {"env": "dev"}}, {**CLUSTER, "tags": {}})

    def add(self, name, group):
        extra = len(self.cloud.state.ecs_services)
        self.cloud.add_service(
            name, desired=3 + extra, target=Target(2 + extra, 6 + extra), tags={"group": group}
        )

    def selector(self, group):
        return {**CLUSTER, "tags": {"group": group}}

    def by_names(self, names):
        return {**CLUSTER, "names": names}

    def by_presence(self, tag):
        return {**CLUSTER, "tags": {tag: {"present": True}}}

    def is_awake(self, name):
        service = self.cloud.ecs_service(name)
        return service.running == service.desired > 0

    def is_asleep(self, name):
        service = self.cloud.ecs_service(name)
        has_tasks = service.desired or service.running or service.pending
        return not has_tasks and service.target.suspended == SUSPENSIONS

    def settings(self, name):
        service = self.cloud.ecs_service(name)
        return service.desired, service.target

    def put_to_sleep(self, name):
        service = self.cloud.ecs_service(name)
        service.target = Target(0, service.target.most, SUSPENSIONS)
        self.cloud.scale_service(name, 0)

    def resize(self, name, size):
        self.cloud.ecs_service(name).target = Target(0, size)
        self.cloud.scale_service(name, size)

    def size(self, name):
        return self.cloud.ecs_service(name).desired

    def mark(self, name, mark):
        self.cloud.ecs_service(name).tags[mark] = ""

    def delete(self, name):
        self.cloud.ecs_service(name).status = "INACTIVE"

    def refuse_writes(self, name, refuses=True):
        self.cloud.ecs_service(name).forbidden = refuses
