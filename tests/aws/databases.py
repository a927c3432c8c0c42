from tests.support.one_tier import LABELS, OneTier


class DatabaseTier(OneTier):
    """A cluster whose one tier selects RDS instances and clusters."""

    def __init__(self, world):
        super().__init__(world, "aws")
        self.tier["kind"] = "rds"
        # Every check costs time, so only the tests that are about delays keep the real ones.
        self.cloud.state.rds.stop_seconds = self.cloud.state.rds.start_seconds = 20

    def add(self, name="orders", **fields):
        return self.cloud.add_database(name, **{"tags": LABELS, **fields})

    def add_cluster(self, name="aurora", **fields):
        return self.cloud.add_database_cluster(name, **{"tags": LABELS, **fields})

    def apply(self, **fields):
        if "names" in fields:
            self.tier.pop("tags", None)
        return super().apply(**fields)

    def fall_asleep(self):
        self.apply()
        return self.ok("hibernate")

    def statuses(self):
        return {name: each.status for name, each in self.cloud.current().rds.databases.items()}

    def sent(self):
        """Every stop and start that reached RDS, accepted or not."""
        actions = (call.request.url.params["Action"] for call in self.cloud.calls)
        return [action for action in actions if action.startswith(("Stop", "Start"))]
