"""What the crash points can see of the simulated AWS."""

from tests.promises.harness.facts import CHANGING, OFF, ON, machines


def facts(state):
    yield from machines(state, on="running", off="stopped")
    for name, database in state.rds.databases.items():
        yield f"database {name}", {"available": ON, "stopped": OFF}.get(database.status, CHANGING)
    for name, group in state.groups.items():
        yield f"group {name}", group.sizes
        settled = group.in_service == len(group.instances)
        yield f"group {name} in service", group.in_service if settled else CHANGING


def subject_of(state, effect):
    if effect.detail == "database":
        return f"database {effect.resource}"
    return f"{'group' if effect.action == 'resize' else 'machine'} {effect.resource}"
