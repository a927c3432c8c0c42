"""ovh.ip.move and ovh.ip.park"""

import ipaddress
from abc import abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field

from outwait.context import Context
from outwait.errors import ProviderFailed
from outwait.fields import Text
from outwait.lifecycle.operation import (
    Accepted,
    Act,
    Decision,
    Done,
    Ended,
    Failed,
    Irrelevant,
    Json,
    Landed,
    Operation,
    Running,
    Situation,
    Unseen,
    Verdict,
    Wait,
)
from outwait.lifecycle.record import Attempt
from outwait.lifecycle.timing import Pace
from outwait.providers.ovh.client import OvhClient
from outwait.providers.ovh.ips import FAILED_STATUSES, Ip, IpApi, IpRequest, Task, describe
from outwait.providers.ovh.vracks import VrackApi

IpRequestT = TypeVar("IpRequestT", bound=IpRequest)


@dataclass(frozen=True)
class Routing:
    ip: Ip
    # By OVHcloud's clock, which dates its tasks.
    now: datetime
    # The task of the last attempt, and every one in flight, ours or anyone's.
    task: Task | None
    running: list[Task]
    # The IP's newest task so far. After a lost reply, ours is among those that come after it.
    newest_id: int = 0
    newest: Task | None = None


class _RouteIp(Operation[IpRequestT, Routing]):
    default_timeout = 900
    visibility_seconds = 60
    nexthop: str | None = None

    def __init__(self, request: IpRequestT, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.api = IpApi(OvhClient(context, request.connection), request.ip)

    @property
    @abstractmethod
    def to(self) -> str | None: ...

    def identify(self) -> str:
        return f"ovh/ip/{self.request.ip}"

    def target(self) -> Json:
        return {"routed_to": self.to}

    def pace(self, observation: Routing) -> Pace:
        return Pace(first_checks=(5, 32), interval=6)

    def observe(self, situation: Situation) -> Routing:
        attempt, now = situation.attempt, self.api.client.now()
        task = self._task_of(attempt) if attempt else None
        if task and task.is_running and not task.is_hung(now):
            return Routing(self.api.read(), now, task, [task])
        known = {task.task_id: task} if task and attempt and not attempt.details.get("vrack") else {}
        ids = {*known, *self.api.task_ids()}
        running = self.api.running_tasks() if ids - known.keys() else []
        newest_id = max(ids, default=0)
        newest = (known.get(newest_id) or self.api.task(newest_id)) if ids else None
        # The routing is read after the tasks: one that ended before this read shows in it.
        ip = self.api.read()
        if self.to is None and ip.vrack:
            running += self._vrack(ip.vrack).running_tasks()
            ip = self.api.read()
        in_flight = {each.task_id: each for each in (*running, task) if each and each.is_running}
        return Routing(ip, now, task, list(in_flight.values()), newest_id, newest)

    def judge(self, attempt: Attempt, observation: Routing, situation: Situation) -> Verdict:
        task, arrived = observation.task, observation.ip.service == attempt.details["to"]
        if not attempt.is_open or task is None:
            return Landed() if arrived else Unseen()
        if task.is_running:
            if task.is_hung(observation.now) and attempt.details["to"] != self.to:
                return Irrelevant()
            return Running(f"OVHcloud task {task.task_id} ({task.status})", str(task.task_id))
        if task.status in FAILED_STATUSES:
            return Failed(
                ProviderFailed(
                    f"OVHcloud task {task.task_id} ended {task.status}: {task.comment or 'no comment'}"
                )
            )
        return Landed(proven=True) if arrived else Ended()

    def decide(self, observation: Routing, situation: Situation) -> Decision:
        step, arrived = self._step(observation.ip), observation.ip.service == self.to
        # Where our own tasks lead. A later move replaces the attempt of a hung one, so memory keeps those.
        ours = dict(situation.memory.get("hung_tasks", {}))
        if observation.task and situation.attempt:
            ours[str(observation.task.task_id)] = situation.attempt.details["to"]
        warnings, hung = [], {}
        for task in observation.running:
            name = str(task.task_id)
            leads_there = ours.get(name, task.to) == self.to
            if not task.is_hung(observation.now) or (name in ours and leads_there and not arrived):
                reason = f"OVHcloud task {name} ({task.status}), already in flight"
                return Wait(reason, then=None if leads_there else step)
            warnings.append(f"OVHcloud task {name} has hung for over five minutes, and may yet move the IP.")
            if name in ours:
                hung[name] = ours[name]
        if task_to_show := self._done_but_not_showing(observation):
            reason = f"the routing to show OVHcloud task {task_to_show.task_id}, which has just ended"
            return Wait(reason, then=None if task_to_show.to == self.to else step)
        if not arrived:
            details = {"to": self.to, "vrack": None if self.to else observation.ip.vrack}
            baseline = {"after_task": observation.newest_id}
            action = "move" if self.to else "park"
            return Act(
                action, step, details, baseline=baseline, warnings=warnings, memory={"hung_tasks": hung}
            )
        if self.nexthop and not situation.own_attempt:
            warnings.append(
                f"The IP is already at {self.to}. Its next hop can't be read, so it was left as it is."
            )
        return Done(warnings=warnings)

    def act(self, step: Act, observation: Routing) -> Accepted:
        vrack = step.details["vrack"]
        task = self._vrack(vrack).release() if vrack else self.api.route(self.to, self.nexthop)
        return Accepted(str(task.task_id))

    def describe(self, observation: Routing, situation: Situation) -> Json:
        return describe(observation.ip, observation.task or next(iter(observation.running), None))

    def _step(self, ip: Ip) -> str:
        if self.to:
            return f"Move {self.request.ip} to {self.to}{f' through {self.nexthop}' if self.nexthop else ''}."
        return f"Park {self.request.ip}{f', taking it out of the vRack {ip.vrack}' if ip.vrack else ''}."

    def _vrack(self, name: str) -> VrackApi:
        return VrackApi(self.api.client, name, self.request.ip)

    def _task_of(self, attempt: Attempt) -> Task | None:
        vrack = attempt.details.get("vrack")
        if attempt.task:
            return (self._vrack(vrack) if vrack else self.api).task(int(attempt.task))
        if not attempt.is_open:
            return None
        if vrack:
            return next(iter(self._vrack(vrack).running_tasks()), None)
        ids = sorted(id for id in self.api.task_ids() if id > attempt.details["after_task"])
        later = [task for task in map(self.api.task, ids) if task and task.routes]
        # A task need not name its destination.
        return next((task for to in (attempt.details["to"], None) for task in later if task.to == to), None)

    def _done_but_not_showing(self, observation: Routing) -> Task | None:
        """Somebody else's move, which the routing may lag behind as it does behind ours."""
        task = observation.newest
        if task is None or task is observation.task or task.status != "done" or task.done_date is None:
            return None
        is_recent = observation.now - task.done_date < timedelta(seconds=self.visibility_seconds)
        return task if is_recent and task.routes and task.to not in (None, observation.ip.service) else None


class MoveRequest(IpRequest):
    to: Text = Field(description="The service to route it to, such as ns3001.example.net")
    nexthop: Annotated[Text, AfterValidator(lambda text: str(ipaddress.ip_address(text)))] | None = Field(
        None, description="For destinations that have several"
    )


class MoveIp(_RouteIp[MoveRequest]):
    """Route an IP to a service."""

    request_model = MoveRequest

    def __init__(self, request: MoveRequest, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.nexthop = request.nexthop

    @property
    def to(self) -> str:
        return self.request.to


class ParkIp(_RouteIp[IpRequest]):
    """Route an IP nowhere."""

    request_model = IpRequest

    @property
    def to(self) -> None:
        return None
