from tests.kinds.adapter import Adapter

DATABASES = {"provider": "aws", "region": "eu-west-1", "kind": "rds"}


class Databases(Adapter):
    """`till` is a cluster and the others are instances, so that each test of the suite has both."""

    reads = "Action=DescribeDB"
    writes = "Action=(Stop|Start)DB"
    too_wide = (DATABASES, {**DATABASES, "tags": {}}, {**DATABASES, "names": []})

    def add(self, name, group):
        add = self.cloud.add_database_cluster if name == "till" else self.cloud.add_database
        add(name, tags={"group": group})

    def selector(self, group):
        return {**DATABASES, "tags": {"group": group}}

    def by_names(self, names):
        return {**DATABASES, "names": names}

    def by_presence(self, tag):
        return {**DATABASES, "tags": {tag: {"present": True}}}

    def statuses(self, name):
        databases = self.cloud.current().rds.databases.values()
        return {each.status for each in databases if name in (each.name, each.cluster)}

    def is_awake(self, name):
        return self.statuses(name) == {"available"}

    def is_asleep(self, name):
        return self.statuses(name) == {"stopped"}

    def put_to_sleep(self, name):
        for each in self.cloud.current().rds.databases.values():
            if name in (each.name, each.cluster):
                self.cloud.hold_database(each.name, "stopped")

    def mark(self, name, mark):
        self.cloud.database(name).tags[mark] = ""

    def delete(self, name):
        self.cloud.delete_database(name)

    def refuse_writes(self, name, refuses=True):
        self.cloud.database(name).forbidden = refuses
