"""What the crash points can see of the simulated Acme."""

from tests.promises.harness.facts import machines


def facts(state):
    yield from machines(state, on="on", off="off")
    yield from ((f"description {name}", server.description) for name, server in state.machines.items())


def subject_of(state, effect):
    return f"{'description' if effect.action == 'describe' else 'machine'} {effect.resource}"
