"""Octavia's listeners, as the amphora driver runs them."""

from typing import Any

import httpx

from outwait_sandbox.clouds.openstack import listener_settings
from outwait_sandbox.clouds.openstack.exchange import Exchange, Refusal
from outwait_sandbox.clouds.openstack.listener_settings import TRANSPORTS
from outwait_sandbox.clouds.openstack.state import PROJECT_ID, Balancer, Job, Listener, OpenStackState

_FILTERS = {"loadbalancer_id", "protocol", "protocol_port", "name"}


def envelope(refusal: Refusal) -> dict[str, Any]:
    return {"faultcode": "Client", "faultstring": refusal.message, "debuginfo": None}


def answer(exchange: Exchange, path: list[str]) -> httpx.Response:
    state = exchange.state
    match exchange.request.method, path:
        case "GET", ["v2" | "v2.0", "lbaas", "loadbalancers", balancer_id]:
            return httpx.Response(200, json={"loadbalancer": _show_balancer(state, balancer_id)})
        case "GET", ["v2" | "v2.0", "lbaas", "listeners"]:
            return httpx.Response(200, json=_list(exchange))
        case "POST", ["v2" | "v2.0", "lbaas", "listeners"]:
            return httpx.Response(201, json={"listener": _show(_create(exchange))})
        case "GET" | "PUT" | "DELETE" as method, ["v2" | "v2.0", "lbaas", "listeners", listener_id]:
            if listener_id not in state.listeners:
                raise Refusal(404, f"Listener {listener_id} not found.")
            listener = state.listeners[listener_id]
            if method == "DELETE":
                _require_mutable(state.balancers[listener.loadbalancer_id])
                _begin(exchange, listener, "delete")
                return httpx.Response(204)
            if method == "PUT":
                _update(exchange, listener)
            return httpx.Response(200, json={"listener": _show(listener)})
    raise Refusal(404, "Not Found")


def finish(state: OpenStackState, job: Job) -> None:
    listener = state.listeners[job.resource_id]
    # A failure shows on the listener alone.
    balancer = state.balancers[listener.loadbalancer_id]
    balancer.provisioning_status, balancer.updated_at = "ACTIVE", job.due
    if "listener" in state.failing:
        listener.provisioning_status = "ERROR"
    elif listener.provisioning_status == "PENDING_DELETE":
        del state.listeners[listener.id]
    else:
        listener.provisioning_status = "ACTIVE"


def _create(exchange: Exchange) -> Listener:
    state, given = exchange.state, exchange.body().get("listener", {})
    balancer_id = given.pop("loadbalancer_id", None)
    given.pop("project_id", None)
    settings = listener_settings.created(given)
    if balancer_id not in state.balancers:
        raise Refusal(404, f"Load Balancer {balancer_id} not found.")
    balancer = state.balancers[balancer_id]
    # The order matters: the quota hides the lock, and the lock hides a duplicate.
    if state.listener_quota is not None and len(state.listeners) >= state.listener_quota:
        raise Refusal(403, "Quota has been met for resources: Listener")
    _require_pool(balancer, settings)
    _require_mutable(balancer)
    for other in state.listeners.values():
        if other.loadbalancer_id == balancer.id and _socket(other.settings) == _socket(settings):
            raise Refusal(
                409,
                "Another Listener on this Load Balancer is already using protocol "
                f"{other.settings['protocol']} and protocol_port {settings['protocol_port']}",
            )
    listener = Listener(
        id=state.new_id(), loadbalancer_id=balancer.id, provisioning_status="", settings=settings
    )
    state.listeners[listener.id] = listener
    _begin(exchange, listener, "create")
    return listener


def _update(exchange: Exchange, listener: Listener) -> None:
    balancer = exchange.state.balancers[listener.loadbalancer_id]
    settings = listener_settings.updated(listener.settings, exchange.body().get("listener", {}))
    _require_pool(balancer, settings)
    _require_mutable(balancer)
    # The new values show at once, and stay even if the driver then fails.
    listener.settings = settings
    _begin(exchange, listener, "update")


def _begin(exchange: Exchange, listener: Listener, action: str) -> None:
    listener.provisioning_status = f"PENDING_{action.upper()}"
    balancer = exchange.state.balancers[listener.loadbalancer_id]
    balancer.provisioning_status, balancer.updated_at = "PENDING_UPDATE", exchange.now
    exchange.state.schedule("listener", listener.id, exchange.request_id, exchange.now)
    exchange.log_effect(listener.id, action, "{protocol}:{protocol_port}".format_map(listener.settings))


def _socket(settings: dict[str, Any]) -> tuple[str, int]:
    return TRANSPORTS[settings["protocol"]], settings["protocol_port"]


def _require_mutable(balancer: Balancer) -> None:
    if balancer.provisioning_status != "ACTIVE":
        raise Refusal(409, f"Load Balancer {balancer.id} is immutable and cannot be updated.")


def _require_pool(balancer: Balancer, settings: dict[str, Any]) -> None:
    if settings["default_pool_id"] not in (None, *balancer.pool_ids):
        raise Refusal(404, f"Pool {settings['default_pool_id']} not found.")


def _list(exchange: Exchange) -> dict[str, Any]:
    url, listeners = exchange.request.url, exchange.state.listeners
    filters = {
        name.replace("load_balancer", "loadbalancer"): value
        for name, value in url.params.items()
        if name not in ("limit", "marker")
    }
    if filters.keys() - _FILTERS:
        raise Refusal(400, "One or more arguments are either duplicate or invalid")

    def matches(listener: Listener) -> bool:
        fields = {**listener.settings, "loadbalancer_id": listener.loadbalancer_id}
        return all(str(fields[name]) == value for name, value in filters.items())

    page, full = exchange.page([listener.id for listener in listeners.values() if matches(listener)])
    # As in Octavia, the link forgets the filters.
    links = [{"rel": "next", "href": str(url.copy_with(params={"marker": page[-1]}))}] if full else []
    return {"listeners": [_show(listeners[listener_id]) for listener_id in page], "listeners_links": links}


def _show(listener: Listener) -> dict[str, Any]:
    online = listener.settings["admin_state_up"] and listener.provisioning_status != "PENDING_CREATE"
    return {
        "id": listener.id,
        "loadbalancers": [{"id": listener.loadbalancer_id}],
        "project_id": PROJECT_ID,
        "tenant_id": PROJECT_ID,
        "provisioning_status": listener.provisioning_status,
        "operating_status": "ONLINE" if online else "OFFLINE",
        "l7policies": [],
        **listener.settings,
    }


def _show_balancer(state: OpenStackState, balancer_id: str) -> dict[str, Any]:
    balancer = state.balancers.get(balancer_id)
    if balancer is None or balancer.provisioning_status == "DELETED":
        raise Refusal(404, f"Load Balancer {balancer_id} not found.")
    return {
        "id": balancer.id,
        "project_id": PROJECT_ID,
        "tenant_id": PROJECT_ID,
        "provider": "amphora",
        "provisioning_status": balancer.provisioning_status,
        "operating_status": "ONLINE",
        "updated_at": balancer.updated_at and balancer.updated_at.strftime("%Y-%m-%dT%H:%M:%S"),
        "vip_address": "198.51.100.1",
        "listeners": [
            {"id": each.id} for each in state.listeners.values() if each.loadbalancer_id == balancer.id
        ],
        "pools": [{"id": pool_id} for pool_id in balancer.pool_ids],
    }
