"""Nova's API: its microversions, its routes and how it shows things."""

from datetime import datetime
from typing import Any

import httpx

from outwait_sandbox.clouds.openstack import compute
from outwait_sandbox.clouds.openstack.exchange import Exchange, Refusal
from outwait_sandbox.clouds.openstack.state import PROJECT_ID, USER_ID, Port, Server

_NEWEST = 104
_FAULTS = {400: "badRequest", 404: "itemNotFound", 409: "conflictingRequest"}


def envelope(refusal: Refusal) -> dict[str, Any]:
    return {_FAULTS.get(refusal.status, "computeFault"): {"code": refusal.status, "message": refusal.message}}


def answer(exchange: Exchange, path: list[str]) -> httpx.Response:
    versions = [{"id": "v2.0", "status": "SUPPORTED"}, {"id": "v2.1", "status": "CURRENT"}]
    if not path:
        return httpx.Response(200, json={"versions": versions})
    if path[0] not in ("v2", "v2.1"):
        return httpx.Response(300, json={"choices": versions})
    response = _answer_in_version(exchange, path[1:])
    if not _is_legacy(exchange):
        response.headers["OpenStack-API-Version"] = f"compute 2.{_microversion(exchange)}"
        response.headers["X-OpenStack-Nova-API-Version"] = f"2.{_microversion(exchange)}"
    return response


def _is_legacy(exchange: Exchange) -> bool:
    return exchange.request.url.path.startswith("/compute/v2/")


def _answer_in_version(exchange: Exchange, path: list[str]) -> httpx.Response:
    if _microversion(exchange) > _NEWEST:
        raise Refusal(
            406,
            f"Version 2.{_microversion(exchange)} is not supported by the API. "
            f"Minimum is 2.1 and maximum is 2.{_NEWEST}.",
        )
    match exchange.request.method, path:
        case "GET", ["servers"]:
            return httpx.Response(200, json={"servers": _name_servers(exchange)})
        case "GET", ["servers", "detail"]:
            return httpx.Response(200, json=_list_servers(exchange))
        case _, ["servers", server_id, *rest]:
            if server_id not in exchange.state.servers:
                raise Refusal(404, f"Instance {server_id} could not be found.")
            body = _answer_for(exchange, exchange.state.servers[server_id], rest)
            return httpx.Response(200, json=body) if body else httpx.Response(202)
    raise Refusal(404, "The resource could not be found.")


def _answer_for(exchange: Exchange, server: Server, path: list[str]) -> dict[str, Any] | None:
    match exchange.request.method, path:
        case "GET", []:
            return {"server": _show_server(exchange, server)}
        case "POST", ["action"]:
            compute.change_power(exchange, server, next(iter(exchange.body()), ""))
        case "GET", ["os-interface"]:
            ports = [port for port in exchange.state.ports.values() if port.server_id == server.id]
            return {"interfaceAttachments": [_show_port(exchange, port) for port in ports]}
        case "POST", ["os-interface"]:
            port = compute.attach(exchange, server, _attachment(exchange))
            return {"interfaceAttachment": _show_port(exchange, port)}
        case "GET", ["os-interface", port_id]:
            port = compute.find_port(exchange.state, port_id)
            if port.server_id != server.id:
                raise Refusal(404, f"Instance {server.id} does not have a port with id {port_id}")
            return {"interfaceAttachment": _show_port(exchange, port)}
        case "DELETE", ["os-interface", port_id]:
            compute.detach(exchange, server, port_id)
        case "GET", ["os-instance-actions", *request_id]:
            return _show_actions(exchange, server, request_id)
        case _:
            raise Refusal(404, "The resource could not be found.")
    return None


def _microversion(exchange: Exchange) -> int:
    if _is_legacy(exchange):
        return 1
    asked = exchange.request.headers.get("OpenStack-API-Version", "compute 2.1")
    return _NEWEST if asked.endswith("latest") else int(asked.rpartition(".")[2])


def _attachment(exchange: Exchange) -> dict[str, Any]:
    wanted: dict[str, Any] = exchange.body().get("interfaceAttachment", {})
    allowed = {"net_id", "port_id", "fixed_ips"} | ({"tag"} if _microversion(exchange) >= 49 else set())
    if _is_legacy(exchange):
        wanted = {key: value for key, value in wanted.items() if key in allowed}
    if unexpected := sorted(wanted.keys() - allowed):
        raise Refusal(
            400,
            f"Invalid input for field/attribute interfaceAttachment. Value: {wanted}. "
            f"Additional properties are not allowed ('{unexpected[0]}' was unexpected)",
        )
    if "net_id" in wanted and "port_id" in wanted:
        raise Refusal(400, "Must not input both network_id and port_id")
    if "fixed_ips" in wanted and "net_id" not in wanted:
        raise Refusal(400, "Must input network_id when request IP address")
    if "net_id" not in wanted and "port_id" not in wanted:
        raise Refusal(
            400, "More than one possible network found. Specify network ID(s) to select which one(s)."
        )
    return wanted


def _name_servers(exchange: Exchange) -> list[dict[str, str]]:
    servers = exchange.state.servers.values()
    named = [{"id": each.id, "name": each.name} for each in reversed(servers) if not each.cell_is_down]
    unknown = [{"id": each.id, "status": "UNKNOWN"} for each in servers if each.cell_is_down]
    return ((unknown if _microversion(exchange) >= 69 else []) + named)[: exchange.state.page_size]


def _list_servers(exchange: Exchange) -> dict[str, Any]:
    servers, url = exchange.state.servers, exchange.request.url
    # Before 2.26 the filter is unknown, and Nova ignores unknown filters.
    filtered = "tags" in url.params and _microversion(exchange) >= 26
    tags = set(url.params["tags"].split(",")) if filtered else set()
    reachable = (server for server in reversed(servers.values()) if not server.cell_is_down)
    newest_first = [server.id for server in reachable if tags.issubset(server.tags)]
    page, full = exchange.page(newest_first)
    body: dict[str, Any] = {"servers": [_show_server(exchange, servers[server_id]) for server_id in page]}
    if full:
        body["servers_links"] = [{"rel": "next", "href": str(url.copy_set_param("marker", page[-1]))}]
    return body


def _show_server(exchange: Exchange, server: Server) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "id": server.id,
        "name": server.name,
        "status": server.status,
        "tenant_id": PROJECT_ID,
        "user_id": USER_ID,
        "created": server.created.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "metadata": server.metadata,
        "flavor": {"id": server.flavor},
        "OS-EXT-STS:task_state": server.task_state,
        "OS-EXT-STS:vm_state": compute.vm_state(server),
    }
    microversion = _microversion(exchange)
    if microversion >= 9:
        shown["locked"] = server.locked
    if microversion >= 26:
        shown["tags"] = server.tags
    if microversion >= 47:
        shown["flavor"] = {"original_name": server.flavor, "ephemeral": server.ephemeral_gb, "swap": 0}
    if server.status == "ERROR" and server.fault:
        shown["fault"] = {"code": 500, "message": server.fault}
    return shown


def _show_port(exchange: Exchange, port: Port) -> dict[str, Any]:
    shown = {
        "port_id": port.id,
        "net_id": port.network_id,
        "mac_addr": f"fa:16:3e:{bytes.fromhex(port.id[-6:]).hex(':')}",
        "port_state": "ACTIVE",
        "fixed_ips": [{"ip_address": port.address, "subnet_id": port.network_id}],
    }
    return {**shown, "tag": port.tag} if _microversion(exchange) >= 70 else shown


def _show_actions(exchange: Exchange, server: Server, path: list[str]) -> dict[str, Any]:
    if not path:
        return {"instanceActions": [_show_action(server, name) for name in reversed(server.actions)]}
    if path[0] not in server.actions:
        raise Refusal(404, f"Action {path[0]} not found")
    action, shown = server.actions[path[0]], _show_action(server, path[0])
    if _microversion(exchange) >= 51:
        event = {
            "event": action.failed_event or f"compute_{action.action}",
            "start_time": _time(action.started),
            "finish_time": action.finished and _time(action.finished),
            "result": action.finished and ("Error" if action.failed_event else "Success"),
        }
        shown["events"] = [event] if action.reached_hypervisor else []
    return {"instanceAction": shown}


def _show_action(server: Server, request_id: str) -> dict[str, Any]:
    action = server.actions[request_id]
    return {
        "action": action.action,
        "instance_uuid": server.id,
        "request_id": request_id,
        "user_id": USER_ID,
        "project_id": PROJECT_ID,
        "start_time": _time(action.started),
        "updated_at": _time(action.finished or action.started),
        "message": "Error" if action.failed_event else None,
    }


def _time(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f")
