from tests.kinds.adapter import Adapter

PROJECT = {"provider": "aiven", "kind": "service", "project": "acme-dev"}


class Services(Adapter):
    reads = "GET .*/service$"
    writes = "PUT .*/service/"
    too_wide = (PROJECT, {**PROJECT, "tags": {}}, {**PROJECT, "names": []})

    def add(self, name, group, **fields):
        vpcs = self.cloud.state.vpcs or [self.cloud.add_vpc("acme-dev", "aws-eu-west-1", "10.0.0.0/24")]
        return self.cloud.add_service(name, vpcs[0], tags={"group": group}, **fields)

    def selector(self, group):
        return {**PROJECT, "tags": {"group": group}}

    def by_names(self, names):
        return {**PROJECT, "names": names}

    def by_presence(self, tag):
        return {**PROJECT, "tags": {tag: {"present": True}}}

    def is_awake(self, name):
        service = self.cloud.service(name)
        return service.state == "RUNNING" and service.off_since is None

    def is_asleep(self, name):
        return self.cloud.service(name).state == "POWEROFF"

    def settings(self, name):
        service = self.cloud.service(name)
        return service.vpc_id, service.lost_data

    def put_to_sleep(self, name):
        self.cloud.service(name).state = "POWEROFF"

    def mark(self, name, mark):
        self.cloud.service(name).tags[mark] = ""

    def delete(self, name):
        self.cloud.delete_service(self.cloud.service(name))

    def refuse_writes(self, name, refuses=True):
        self.cloud.service(name).forbidden = refuses


ADAPTERS = {"service": Services}
