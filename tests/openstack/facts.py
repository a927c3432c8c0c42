"""What the crash points can see of the simulated OpenStack."""

from tests.promises.harness.facts import CHANGING, OFF, ON

_POWER = {"ACTIVE": ON, "SHUTOFF": OFF, "SHELVED_OFFLOADED": OFF}


def facts(state):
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


def subject_of(state, effect):
    if effect.action in ("attach", "detach"):
        port = state.ports.get(effect.detail)
        return _port(port) if port else f"port {effect.detail}"
    if effect.action in ("create", "update", "delete"):
        return f"listener {effect.detail}"
    return f"machine {effect.resource}"


def is_doomed(state):
    return bool(state.failing)


def _port(port):
    return f"ports made on {port.network_id}" if port.made_by_nova else f"port {port.id}"
