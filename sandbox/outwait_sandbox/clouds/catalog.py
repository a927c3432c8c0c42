"""All the simulated clouds together, behind one transport."""

from collections.abc import Iterator
from typing import Any

import httpx

from outwait.clock import Clock
from outwait_sandbox.clouds.aiven import AivenCloud
from outwait_sandbox.clouds.aws import AwsCloud
from outwait_sandbox.clouds.base import SimulatedCloud
from outwait_sandbox.clouds.gcp import GcpCloud
from outwait_sandbox.clouds.openstack import OpenStackCloud
from outwait_sandbox.clouds.ovh import OvhCloud

_DOMAIN = "sandbox.invalid"


class Clouds:
    def __init__(self, clock: Clock) -> None:
        self.ovh = OvhCloud(clock)
        self.openstack = OpenStackCloud(clock)
        self.aiven = AivenCloud(clock)
        self.gcp = GcpCloud(clock)
        self.aws = AwsCloud(clock)

    def __iter__(self) -> Iterator[SimulatedCloud[Any]]:
        return iter((self.ovh, self.openstack, self.aiven, self.gcp, self.aws))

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
