"""Acme's API: servers that can be listed, described, stopped and started."""

import json
from typing import Any
from urllib.parse import unquote

import httpx

from outwait.clock import Clock
from outwait_sandbox.clouds.fleet import USUAL_AGE, FleetCloud, FleetMachine, FleetState, Step

_TOKEN = "made-up-acme-token"


class Server(FleetMachine):
    description: str = ""


class AcmeState(FleetState[Server]):
    pass


class AcmeCloud(FleetCloud[AcmeState, Server]):
    provider = "acme"
    on, off = "on", "off"

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock, AcmeState())

    def connection(self, origin: str) -> dict[str, Any]:
        return {"token": _TOKEN, "endpoint": origin}

    def seed(self) -> None:
        for name in ("till-1", "till-2"):
            self.add_machine(name, labels={"group": "shop"})

    def add_machine(self, name: str, labels: dict[str, str]) -> None:
        self._enrol(Server(name=name, id=name, status="on", created_at=self.now - USUAL_AGE, labels=labels))

    def route(self, request: httpx.Request) -> httpx.Response:
        if request.headers.get("Authorization") != f"Bearer {_TOKEN}":
            return httpx.Response(401, json={})
        match request.method, *map(unquote, request.url.raw_path.decode().split("/")[1:]):
            case "GET", "servers":
                return httpx.Response(200, json={"servers": list(map(_shown, self.state.machines.values()))})
            case method, "servers", name, *action if server := self.state.machines.get(name):
                if method == "GET":
                    return httpx.Response(200, json=_shown(server))
                return (
                    httpx.Response(403, json={}) if server.forbidden else self._write(server, action, request)
                )
        return httpx.Response(404, json={})

    def _write(self, server: Server, action: list[str], request: httpx.Request) -> httpx.Response:
        if action:
            passing, final = ("stopping", "off") if action == ["stop"] else ("starting", "on")
            self._set_off(server, passing, [Step(self._after(self._seconds_to(action[0], server)), final)])
        else:
            server.description = json.loads(request.content)["description"]
        self.log_effect(server.name, action[0] if action else "describe")
        return httpx.Response(200, json=_shown(server))


def _shown(server: Server) -> dict[str, Any]:
    return server.model_dump(include={"name", "status", "description"}) | {
        "account": "42",
        "tags": server.labels,
    }
