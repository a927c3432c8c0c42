"""What the crash points can see of the simulated AWS."""

from tests.promises.harness.facts import CHANGING, machines


def facts(state):
    yield from machines(state, on="running", off="stopped")
    for name, group in state.groups.items():
        yield f"group {name}", group.sizes
        settled = group.in_service == len(group.instances)
        yield f"group {name} in service", group.in_service if settled else CHANGING
    for name, service in state.ecs_services.items():
        yield f"service {name}", (service.desired, service.target)
        yield f"service {name} tasks", service.running if service.running == service.desired else CHANGING


def subject_of(state, effect):
    if effect.action in ("set count", "set target", "create target"):
        return f"service {effect.resource}"
    return f"{'group' if effect.action == 'resize' else 'machine'} {effect.resource}"
