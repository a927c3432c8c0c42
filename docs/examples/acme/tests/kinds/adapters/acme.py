from tests.kinds.adapters.fleet import FleetAdapter


class Servers(FleetAdapter):
    reads = "GET /servers"
    writes = "POST .*/(stop|start)"
    too_wide = ({"provider": "acme"},)

    def selector(self, group):
        return {"provider": "acme", "group": group}


ADAPTERS = {"vm": Servers}
