"""ovh.ip.get"""

from datetime import datetime

from outwait.context import Context
from outwait.lifecycle.operation import Reading, Situation
from outwait.providers.ovh.client import OvhClient
from outwait.providers.ovh.ips import Ip, IpApi, IpOutput, IpRequest, Task, describe


class GetIp(Reading[IpRequest, tuple[Ip, Task | None]]):
    """Read where an IP is routed, and any move in flight."""

    request_model = IpRequest
    output_model = IpOutput
    default_timeout = 900

    def __init__(self, request: IpRequest, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.api = IpApi(OvhClient(context, request.connection), request.ip)

    def identify(self) -> str:
        return f"ovh/ip/{self.request.ip}"

    def observe(self, situation: Situation) -> tuple[Ip, Task | None]:
        tasks = self.api.running_tasks()
        return self.api.read(), tasks[-1] if tasks else None

    def describe(self, observation: tuple[Ip, Task | None], situation: Situation) -> IpOutput:
        return describe(*observation)
