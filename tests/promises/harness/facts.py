"""What is true of the simulated clouds, read from their own state and never through Outwait."""

import json

CHANGING = "changing"
ON, OFF = "on", "off"

_POWER = {
    **dict.fromkeys(("running", "RUNNING", "ACTIVE"), ON),
    **dict.fromkeys(("stopped", "TERMINATED", "SHUTOFF", "SHELVED_OFFLOADED"), OFF),
}
_SAME_ACTION = {"shelve": "stop", "unshelve": "start"}


def facts_of(clouds, store):
    """By subject. Subjects are named as a person would, so that two runs agree whatever ids they draw."""
    facts = dict(_definitions(store))
    for cloud in clouds:
        facts.update(_FACTS[cloud.provider](cloud.current()))
    return facts


def debts_in(store):
    """By member, the settings that Outwait has saved for its wake."""
    return {
        stored.key.partition("/")[2]: json.loads(stored.body).get("settings") or {}
        for stored in store.scan("debt-")
    }


def definition_in(body):
    return json.loads(body)["memory"].get("definition")


def subject_of(cloud, effect):
    """The fact that an entry of the cloud's log changes."""
    if effect.action == "resize":
        return f"group {effect.resource}"
    if cloud.provider == "ovh":
        return f"ip {effect.resource}"
    if cloud.provider == "aiven":
        return _vpc(next(vpc for vpc in cloud.state.vpcs if vpc.id == effect.resource))
    if effect.action in ("attach", "detach"):
        port = cloud.state.ports.get(effect.detail)
        return _port(port) if port else f"port {effect.detail}"
    if effect.action in ("create", "update", "delete"):
        return f"listener {effect.detail}"
    return f"machine {effect.resource}"


def action_of(cloud, effect, request):
    """The same for two writes only if one repeats the other."""
    if effect.action == "update":
        return f"update {request.content.decode()}"
    if effect.action in ("move", "resize"):
        return f"{effect.action} {effect.detail}"
    return _SAME_ACTION.get(effect.action, effect.action)


def is_doomed(cloud):
    """Whether the cloud is going to fail the write that it has just accepted."""
    if cloud.provider == "ovh":
        return cloud.state.tasks[-1].script.outcome != "done"
    return cloud.provider == "openstack" and bool(cloud.state.failing)


def _definitions(store):
    for stored in store.scan("definition/"):
        yield stored.key, definition_in(stored.body)


def _ovh(state):
    moving = {task.block for task in state.tasks if task.routes_at and not task.routed}
    for block, ip in state.ips.items():
        yield f"ip {block}", CHANGING if block in moving else ip.routed_to


def _port(port):
    return f"ports made on {port.network_id}" if port.made_by_nova else f"port {port.id}"


def _openstack(state):
    for server in state.servers.values():
        yield f"machine {server.name}", CHANGING if server.task_state else _POWER[server.status]
    plugging = {job.resource_id.partition("/")[2] for job in state.jobs}
    made = [_port(port) for port in state.ports.values() if port.made_by_nova]
    for port in state.ports.values():
        settled = made.count(_port(port)) if port.made_by_nova else port.server_id
        yield _port(port), CHANGING if port.id in plugging else settled
    for listener in state.listeners.values():
        subject = "listener {protocol}:{protocol_port}".format_map(listener.settings)
        status = listener.provisioning_status
        yield subject, CHANGING if status.startswith("PENDING") else status
        yield from ((f"{subject} {name}", value) for name, value in listener.settings.items())


def _vpc(vpc):
    return f"vpc {vpc.cloud_name} {vpc.network_cidr}"


def _aiven(state):
    live = [vpc for vpc in state.vpcs if vpc.state not in ("DELETED", "FORGOTTEN")]
    for vpc in live:
        states = [other.state for other in live if _vpc(other) == _vpc(vpc)]
        yield _vpc(vpc), len(states) if set(states) == {"ACTIVE"} else CHANGING
        yield from ((f"peering {peering.peer_vpc}", peering.state) for peering in vpc.peerings)


def _machines(state):
    for name, machine in state.machines.items():
        yield f"machine {name}", _POWER.get(machine.status, CHANGING)


def _aws(state):
    yield from _machines(state)
    for name, group in state.groups.items():
        yield f"group {name}", group.sizes
        settled = group.in_service == len(group.instances)
        yield f"group {name} in service", group.in_service if settled else CHANGING


_FACTS = {"ovh": _ovh, "openstack": _openstack, "aiven": _aiven, "gcp": _machines, "aws": _aws}
