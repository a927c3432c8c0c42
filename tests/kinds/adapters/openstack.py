from tests.kinds.adapter import Adapter


class Servers(Adapter):
    reads = "GET .*/servers/detail"
    writes = "POST .*/action"
    refusal = "Conflict"
    too_wide = ({"provider": "openstack"}, {"provider": "openstack", "tags": []})

    def add(self, name, group):
        self.cloud.add_server(name, tags=[group])

    def selector(self, group):
        return {"provider": "openstack", "tags": [group]}

    def is_awake(self, name):
        return self._shows(name, "ACTIVE")

    def is_asleep(self, name):
        return self._shows(name, "SHUTOFF")

    def put_to_sleep(self, name):
        self._server(name).status = "SHUTOFF"

    def mark(self, name, mark):
        self._server(name).tags.append(mark)

    def delete(self, name):
        del self.cloud.state.servers[self._server(name).id]

    def refuse_writes(self, name, refuses=True):
        self._server(name).locked = refuses

    def _server(self, name):
        [server] = (each for each in self.cloud.current().servers.values() if each.name == name)
        return server

    def _shows(self, name, status):
        server = self._server(name)
        return (server.status, server.task_state) == (status, None)


ADAPTERS = {"vm": Servers}
