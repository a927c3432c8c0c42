"""Clouds, records and debts that are prepared once, and copied into each of many runs."""

from dataclasses import dataclass
from datetime import datetime

from tests.promises.harness.rig import Rig


@dataclass(frozen=True)
class Stage:
    now: datetime
    states: dict
    records: list

    @classmethod
    def of(cls, rig, providers):
        rig.come_to_rest()
        states = {name: getattr(rig.clouds, name).current() for name in providers}
        return cls(rig.time.now(), states, list(rig.records.scan("")))

    def rig(self):
        rig = Rig(self.now)
        for name, state in self.states.items():
            getattr(rig.clouds, name).state = state.model_copy(deep=True)
        for record in self.records:
            # Executions are numbered afresh in each rig.
            rig.records.swap(record.key, 0, record.body.replace(":run-", ":earlier-"))
        return rig


def hurry(clouds):
    """Long enough for a check to find work in progress. More such checks would show nothing new."""
    clouds.ovh.state.script.seconds = 8
    clouds.aiven.state.build_seconds = clouds.aiven.state.delete_seconds = 20
    clouds.openstack.state.seconds.update(detach=2, listener=2, stop=3, start=3, shelve=3, unshelve=3)
    groups, gke = clouds.gcp.state.groups, clouds.gcp.state.gke
    groups.create_seconds = groups.delete_seconds = groups.autoscaler_seconds = 3
    gke.drain_seconds = gke.setup_seconds = 2
    for state in (clouds.gcp.state, clouds.aws.state):
        state.stop_seconds = state.start_seconds = 3
    clouds.aws.state.launch_seconds = clouds.aws.state.terminate_seconds = 3
    for node_group in clouds.aws.state.node_groups.values():
        clouds.aws.group(node_group.scaling_group).terminate_hook_seconds = 3
