"""What the crash points can see of the simulated Google Cloud."""

from tests.promises.harness.facts import CHANGING, OFF, ON, machines


def facts(state):
    yield from machines(state, on="RUNNING", off="TERMINATED")
    for name, database in state.sql.databases.items():
        yield f"database {name}", CHANGING if database.coming else ON if database.serving else OFF


def subject_of(state, effect):
    if effect.detail == "Cloud SQL":
        return f"database {effect.resource}"
    return f"machine {effect.resource}"
