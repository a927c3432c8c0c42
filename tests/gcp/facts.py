"""What the crash points can see of the simulated Google Cloud."""

from tests.promises.harness.facts import machines


def facts(state):
    return machines(state, on="RUNNING", off="TERMINATED")


def subject_of(state, effect):
    return f"machine {effect.resource}"
