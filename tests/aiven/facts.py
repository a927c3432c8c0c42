"""What the crash points can see of the simulated Aiven."""

from tests.promises.harness.facts import CHANGING


def facts(state):
    live = [vpc for vpc in state.vpcs if vpc.state not in ("DELETED", "FORGOTTEN")]
    for vpc in live:
        states = [other.state for other in live if _vpc(other) == _vpc(vpc)]
        yield _vpc(vpc), len(states) if set(states) == {"ACTIVE"} else CHANGING
        yield from ((f"peering {peering.peer_vpc}", peering.state) for peering in vpc.peerings)


def subject_of(state, effect):
    return _vpc(next(vpc for vpc in state.vpcs if vpc.id == effect.resource))


def _vpc(vpc):
    return f"vpc {vpc.cloud_name} {vpc.network_cidr}"
