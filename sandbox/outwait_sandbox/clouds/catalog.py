"""All the simulated clouds together, behind one transport."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import httpx

from outwait.clock import Clock
from outwait.providers import NAMES
from outwait_sandbox.clouds.base import SimulatedCloud
from outwait_sandbox.clouds.simulation import Simulation

_DOMAIN = "sandbox.invalid"

SIMULATIONS: dict[str, Simulation] = {
    name: import_module(f"outwait_sandbox.clouds.{name}").SIMULATION for name in NAMES
}


class Clouds:
    """Each cloud is an attribute with its provider's name."""

    def __init__(self, clock: Clock) -> None:
        for name, simulation in SIMULATIONS.items():
            setattr(self, name, simulation.cloud(clock))

    def __iter__(self) -> Iterator[SimulatedCloud[Any]]:
        return (getattr(self, name) for name in SIMULATIONS)

    def seed(self) -> None:
        for cloud in self:
            cloud.seed()

    @staticmethod
    def origin(cloud: SimulatedCloud[Any]) -> str:
        """Where `handle` serves the cloud."""
        return f"https://{cloud.provider}.{_DOMAIN}"

    def connections(self) -> dict[str, dict[str, Any]]:
        return {cloud.provider: {"default": cloud.connection(self.origin(cloud))} for cloud in self}

    def serves(self, url: httpx.URL) -> bool:
        return url.host.endswith(f".{_DOMAIN}")

    def handle(self, request: httpx.Request) -> httpx.Response:
        for cloud in self:
            if request.url.host == f"{cloud.provider}.{_DOMAIN}":
                return cloud.handle(request)
        raise httpx.ConnectError(f"The sandbox reaches no host named {request.url.host}", request=request)
