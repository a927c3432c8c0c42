from tests.kinds.adapter import Adapter

PROJECT = {"provider": "gcp", "kind": "cloudsql", "project": "acme-dev"}


class Databases(Adapter):
    reads = "GET /sqladmin/.*/(instances|operations)[?]"
    writes = "PATCH /sqladmin/"
    too_wide = (PROJECT, {**PROJECT, "labels": {}}, {**PROJECT, "names": []})

    def add(self, name, group, **fields):
        return self.cloud.sql.add(name, labels={"group": group}, **fields)

    def selector(self, group):
        return {**PROJECT, "labels": {"group": group}}

    def by_names(self, names):
        return {**PROJECT, "names": names}

    def by_presence(self, tag):
        return {**PROJECT, "labels": {tag: {"present": True}}}

    def is_awake(self, name):
        database = self.cloud.sql.database(name)
        return database.serving and not database.coming

    def is_asleep(self, name):
        database = self.cloud.sql.database(name)
        return not database.serving and not database.coming

    def put_to_sleep(self, name):
        self.cloud.sql.set_policy(self.cloud.sql.database(name), "NEVER")

    def mark(self, name, mark):
        self.cloud.sql.database(name).labels[mark] = ""

    def delete(self, name):
        del self.cloud.sql.state.databases[name]

    def refuse_writes(self, name, refuses=True):
        self.cloud.sql.database(name).forbidden = refuses
