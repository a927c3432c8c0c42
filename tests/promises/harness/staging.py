"""Clouds, records and debts that are prepared once, and copied into each of many runs."""

import pickle
from dataclasses import dataclass
from datetime import datetime

from tests.promises.harness.rig import Rig


@dataclass(frozen=True)
class Stage:
    now: datetime
    # Pickled, which is several times faster to copy.
    states: bytes
    records: list

    @classmethod
    def of(cls, rig, providers):
        rig.come_to_rest()
        states = {name: getattr(rig.clouds, name).current() for name in providers}
        return cls(rig.time.now(), pickle.dumps(states), list(rig.records.scan("")))

    def rig(self):
        rig = Rig(self.now)
        for name, state in pickle.loads(self.states).items():
            getattr(rig.clouds, name).state = state
        for record in self.records:
            # Executions are numbered afresh in each rig.
            rig.records.swap(record.key, 0, record.body.replace(":run-", ":earlier-"))
        return rig


def hurry(clouds):
    """Long enough for a check to find work in progress. More such checks would show nothing new."""
    clouds.ovh.state.script.seconds = 8
    clouds.aiven.state.build_seconds = clouds.aiven.state.delete_seconds = 20
    clouds.openstack.state.seconds.update(detach=2, listener=2, stop=3, start=3, shelve=3, unshelve=3)
    for state in (clouds.gcp.state, clouds.aws.state):
        state.stop_seconds = state.start_seconds = 3
    clouds.aws.state.launch_seconds = clouds.aws.state.terminate_seconds = 3
