"""What the crash points can see of the simulated Google Cloud."""

from tests.promises.harness.facts import CHANGING, OFF, ON, machines


def facts(state):
    yield from machines(state, on="RUNNING", off="TERMINATED")
    yield from _groups_and_pools(state)
    for name, database in state.sql.databases.items():
        yield f"database {name}", CHANGING if database.coming else ON if database.serving else OFF


def subject_of(state, effect):
    if effect.action in ("resize", "pin", "unpin"):
        return f"{'pool' if '/' in effect.resource else 'group'} {effect.resource}"
    if effect.detail == "Cloud SQL":
        return f"database {effect.resource}"
    return f"machine {effect.resource}"


def _groups_and_pools(state):
    groups = dict(state.groups.by_name)
    for cluster in state.gke.clusters.values():
        for pool in cluster.pools.values():
            its, subject = [groups.pop(name) for name in pool.groups], f"pool {cluster.name}/{pool.name}"
            is_changing = cluster.running and cluster.running.pool == pool.name
            settings = tuple(group.size for group in its), tuple(sorted(pool.autoscaling.items()))
            yield subject, CHANGING if is_changing else settings
            yield f"{subject} in service", _in_service(its)
    for name, group in groups.items():
        yield f"group {name}", (group.size, group.autoscaler and group.autoscaler.mode)
        yield f"group {name} in service", _in_service([group])


def _in_service(groups):
    return sum(group.in_service for group in groups) if all(it.is_stable for it in groups) else CHANGING
