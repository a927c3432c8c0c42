"""What the crash points can see of the simulated OVHcloud."""

from tests.promises.harness.facts import CHANGING


def facts(state):
    moving = {task.block for task in state.tasks if task.routes_at and not task.routed}
    for block, ip in state.ips.items():
        yield f"ip {block}", CHANGING if block in moving else ip.routed_to


def subject_of(state, effect):
    return f"ip {effect.resource}"


def is_doomed(state):
    return state.tasks[-1].script.outcome != "done"
