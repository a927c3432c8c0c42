"""What the crash points can see of the simulated AWS."""

from tests.promises.harness.facts import CHANGING, OFF, ON, machines


def facts(state):
    yield from machines(state, on="running", off="stopped")
    node_groups = {each.scaling_group: each for each in state.node_groups.values()}
    for name, database in state.rds.databases.items():
        yield f"database {name}", {"available": ON, "stopped": OFF}.get(database.status, CHANGING)
    for name, group in state.groups.items():
        if node_group := node_groups.get(name):
            yield from _of_a_node_group(node_group, group)
            continue
        yield f"group {name}", group.sizes
        settled = group.in_service == len(group.instances)
        yield f"group {name} in service", group.in_service if settled else CHANGING
    for name, service in state.ecs_services.items():
        yield f"service {name}", (service.desired, service.target)
        yield f"service {name} tasks", service.running if service.running == service.desired else CHANGING


def _of_a_node_group(node_group, nodes):
    yield f"group {node_group.key}", CHANGING if node_group.due else nodes.sizes
    settled = nodes.in_service == len(nodes.instances) and not node_group.due
    yield f"group {node_group.key} in service", nodes.in_service if settled else CHANGING


def subject_of(state, effect):
    if effect.action in ("set count", "set target", "create target"):
        return f"service {effect.resource}"
    if effect.detail == "database":
        return f"database {effect.resource}"
    return f"{'group' if effect.action == 'resize' else 'machine'} {effect.resource}"
