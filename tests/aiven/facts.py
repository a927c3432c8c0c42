"""What the crash points can see of the simulated Aiven."""

from tests.promises.harness.facts import CHANGING, OFF, ON


def facts(state):
    live = [vpc for vpc in state.vpcs if vpc.state not in ("DELETED", "FORGOTTEN")]
    for vpc in live:
        states = [other.state for other in live if _vpc(other) == _vpc(vpc)]
        yield _vpc(vpc), len(states) if set(states) == {"ACTIVE"} else CHANGING
        yield from ((f"peering {peering.peer_vpc}", peering.state) for peering in vpc.peerings)
    for service in state.services:
        power = {"RUNNING": ON, "POWEROFF": OFF}.get(service.state, CHANGING)
        yield f"service {service.name}", CHANGING if service.changes_at else power


def subject_of(state, effect):
    if effect.action in ("stop", "start"):
        return f"service {effect.resource}"
    return _vpc(next(vpc for vpc in state.vpcs if vpc.id == effect.resource))


def _vpc(vpc):
    return f"vpc {vpc.cloud_name} {vpc.network_cidr}"
