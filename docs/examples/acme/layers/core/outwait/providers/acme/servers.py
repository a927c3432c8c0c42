"""A cluster's tier of Acme's servers."""

from collections.abc import Mapping, Sequence
from typing import Literal

from outwait.providers.acme.client import AcmeClient, Server
from pydantic import Field

from outwait.context import Context
from outwait.fields import Text
from outwait.http import segment
from outwait.lifecycle.operation import Accepted, Outcome
from outwait.machines import Action, Listing, Machine, MachineGroup, Power, Tier

_POWER = {"on": Power.RUNNING, "off": Power.STOPPED, "starting": Power.STARTING, "stopping": Power.STOPPING}


class AcmeTier(Tier):
    provider: Literal["acme"]
    group: Text = Field(description="Selects the servers whose tag `group` has this value")

    def open(self, context: Context, connection: str) -> MachineGroup:
        return Servers(self, AcmeClient(context, connection))

    def describe(self) -> str:
        return f"acme, group {self.group}"


class Servers(MachineGroup):
    # With one server in each call, an error that `send` raises is that server's outcome.
    batch_size = 1

    def __init__(self, tier: AcmeTier, client: AcmeClient) -> None:
        self._tier, self._client = tier, client

    def list(self) -> Listing:
        servers = self._client.servers()
        return Listing([_machine(each) for each in servers if each.tags.get("group") == self._tier.group])

    def send(self, action: Action, machines: Sequence[Machine], token: str) -> Mapping[str, Outcome]:
        [machine] = machines
        self._client.call("POST", f"/servers/{segment(machine.id)}/{action}")
        return {machine.id: Accepted()}


def _machine(server: Server) -> Machine:
    power = _POWER.get(server.status, Power.OTHER)
    return Machine(server.name, server.name, server.status, power, scope=server.account, tags=server.tags)
