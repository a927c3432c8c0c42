"""What the adapters of Compute Engine's and EC2's machines share, as their simulators do."""

from tests.kinds.adapter import Adapter


class FleetAdapter(Adapter):
    def add(self, name, group):
        self.cloud.add_machine(name, labels={"group": group})

    def is_awake(self, name):
        return self.cloud.machine(name).status == self.cloud.on

    def is_asleep(self, name):
        return self.cloud.machine(name).status == self.cloud.off

    def put_to_sleep(self, name):
        self.cloud.power(name, on=False)

    def mark(self, name, mark):
        self.cloud.machine(name).labels[mark] = ""
        self.cloud.state.revision += 1

    def delete(self, name):
        self.cloud.delete_machine(name)

    def refuse_writes(self, name, refuses=True):
        self.cloud.machine(name).forbidden = refuses
