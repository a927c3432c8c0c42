"""What attaching and detaching share. All of a server's interfaces have one record, and so one writer."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from pydantic import BaseModel, Field

from outwait.canonical import canonical_address
from outwait.context import Context
from outwait.errors import Conflict, ProviderFailed
from outwait.lifecycle.decisions import Act, Decision, Fail, Wait
from outwait.lifecycle.details import Details
from outwait.lifecycle.operation import Operation, Reading, Situation
from outwait.lifecycle.record import Attempt
from outwait.lifecycle.timing import Pace
from outwait.lifecycle.verdicts import Ended, Failed, Landed, Running, Unseen, Verdict
from outwait.providers.openstack.nova import LONGEST_WORK, Action, Interface, Nova, Server
from outwait.providers.openstack.requests import Id, OpenStackRequest

_PLUGGABLE = ("ACTIVE", "PAUSED", "SHUTOFF")
_NEEDS_A_PERSON = (
    *("ERROR", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED"),
    *("RESCUE", "VERIFY_RESIZE", "SOFT_DELETED", "DELETED"),
)
_PLUGGING = ("attach_interface", "detach_interface")
_MOST_ACTIONS_OPENED = 5


class InterfaceRequest(OpenStackRequest):
    instance_id: Id = Field(description="The server's ID")


class PortRequest(InterfaceRequest):
    port_id: Id = Field(description="The interface's port")


class InterfaceDetails(Details):
    """All that a request says of the interface that it attaches or detaches."""

    port_id: str | None = None
    network_id: str | None = None
    fixed_ip: str | None = None
    tag: str | None = None

    def matches(self, interface: Interface) -> bool:
        return (
            self.port_id in (None, interface.port_id)
            and self.network_id in (None, interface.net_id)
            and self.fixed_ip
            in (None, *(canonical_address(each.ip_address) for each in interface.fixed_ips or []))
            and self.tag in (None, interface.tag)
        )


class InterfaceOutput(BaseModel):
    instance_id: str = Field(description="The server's ID")
    attached: bool = Field(description="Whether the server has the interface")
    port_id: str | None = Field(description="Its port")
    network_id: str | None = Field(description="Its network")
    fixed_ips: list[dict[str, str | None]] = Field(description="Each one's `ip_address` and `subnet_id`")
    mac_address: str | None = Field(description="Its MAC address")
    tag: str | None = Field(description="Its device tag")
    region: str | None = Field(description="The region that was used")


@dataclass(frozen=True)
class ServerPorts:
    # None if there is no such server.
    interfaces: list[Interface] | None
    # None too while a run follows its own write, when only the interfaces matter.
    server: Server | None = None
    # An attach or detach in progress, by anybody. Nova doesn't say of which port, nor show it on the server.
    plugging: Action | None = None
    # The action that the record's attempt began or, if it was never answered, the likeliest one.
    task: Action | None = None

    def find(self, wanted: InterfaceDetails) -> Interface | None:
        return next(filter(wanted.matches, self.interfaces or []), None)


def _is_unanswered_attach(attempt: Attempt) -> bool:
    return attempt.action == "attach" and attempt.state in ("unknown", "ended") and attempt.task is None


def _may_have_started(attempt: Attempt, action: Action, now: datetime) -> bool:
    since = action.has_finished and action.start_time >= attempt.sent_at
    return action.action == "attach_interface" and (since or action.is_running(now))


def _judge_without_its_action(attempt: Attempt, now: datetime, *, shows: bool) -> Verdict:
    """Judge by the list of interfaces alone, when Nova's action for the write cannot be read.

    Nova lists a port before it plugs it in, and takes it off the list if that fails. So a listed port proves
    an attach only if Nova answered the request, or if it is still listed a visibility window later.
    """
    if attempt.action == "detach":
        return Landed() if shows else Unseen()
    if attempt.task and now - attempt.sent_at < LONGEST_WORK:
        # An earlier check found the action, so this read is stale.
        return Running("Nova to finish the attach")
    if _is_unanswered_attach(attempt):
        return Landed() if attempt.state == "ended" and now >= attempt.visible_by else Ended()
    # Nova answers an attach only once it is complete.
    return Landed(proven=attempt.task is None) if shows else Unseen()


def driver_failure(verb: str, server_id: str, request_id: str, cause: str = "") -> ProviderFailed:
    return ProviderFailed(
        f"Nova's instance action {request_id} failed to {verb} the interface. {cause}".strip(),
        f"`openstack server event show {server_id} {request_id}` has more. Then run the request again.",
    )


RequestT = TypeVar("RequestT", bound=InterfaceRequest)


class InterfaceReading(Reading[RequestT, ServerPorts]):
    output_model = InterfaceOutput

    def __init__(self, request: RequestT, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.nova = Nova(context, request.connection, request.region)
        self.wanted = InterfaceDetails(**request.model_dump(exclude_none=True))

    def identify(self) -> str:
        return f"openstack/server/{self.request.instance_id}/interfaces"

    def describe(self, observation: ServerPorts, situation: Situation) -> InterfaceOutput:
        found = observation.find(self.wanted)
        return InterfaceOutput(
            instance_id=self.request.instance_id,
            attached=found is not None,
            port_id=found.port_id if found else self.wanted.port_id,
            network_id=found.net_id if found else self.wanted.network_id,
            fixed_ips=[fixed.model_dump() for fixed in found.fixed_ips or []] if found else [],
            mac_address=found.mac_addr if found else None,
            tag=found.tag if found else None,
            region=self.nova.region,
        )


class InterfaceOperation(InterfaceReading[RequestT], Operation[RequestT, ServerPorts]):
    visibility_seconds = 20

    def pace(self, observation: ServerPorts) -> Pace:
        return Pace(first_checks=(1, 2, 4, 6, 9), interval=3)

    def observe(self, situation: Situation) -> ServerPorts:
        """Read the actions before the interfaces, so that an action seen to have ended shows in them."""
        server_id, attempt = self.request.instance_id, situation.attempt
        task_id = attempt.task if attempt and attempt.is_open else None
        task = self.nova.action(server_id, task_id) if task_id else None
        if situation.own_attempt and situation.own_attempt.state == "accepted":
            return ServerPorts(self.nova.interfaces(server_id), task=task)
        actions = self._recent_actions(situation.now)
        plugging = next((action for action in actions if action.is_running(situation.now)), None)
        if attempt and _is_unanswered_attach(attempt):
            task = next(
                (action for action in actions if _may_have_started(attempt, action, situation.now)), None
            )
        server = self.nova.server(server_id)
        return ServerPorts(self.nova.interfaces(server_id) if server else None, server, plugging, task)

    def _recent_actions(self, now: datetime) -> list[Action]:
        server_id = self.request.instance_id
        recent = [
            action.request_id
            for action in self.nova.actions(server_id)
            if action.action in _PLUGGING and action.is_recent(now) and not action.has_failed
        ]
        opened = self.context.each(
            lambda name: self.nova.action(server_id, name), recent[:_MOST_ACTIONS_OPENED]
        )
        return [action for action in opened if action]

    def judge(self, attempt: Attempt, observation: ServerPorts, situation: Situation) -> Verdict:
        shows = bool(observation.find(InterfaceDetails.of(attempt))) == (attempt.action == "attach")
        if attempt.state == "landed":
            return Landed() if shows else Unseen()
        task = observation.task
        if _is_unanswered_attach(attempt) and not shows:
            return Unseen()
        if task is None:
            return _judge_without_its_action(attempt, situation.now, shows=shows)
        if task.has_failed and not (shows and attempt.action == "detach"):
            return Failed(driver_failure(attempt.action, self.request.instance_id, task.request_id))
        if not task.has_finished and task.is_recent(situation.now):
            return Running(f"Nova to finish the {attempt.action}", task.request_id)
        return Landed(proven=True) if shows else Ended()

    def when_ready(self, step: Act, ports: ServerPorts) -> Decision:
        """`step`, unless the server's state is in the way."""
        server = ports.server
        if ports.plugging:
            return Wait(f"Nova to finish {ports.plugging.action}", then=step.description)
        if server is None:
            return Wait(f"the {step.action} to show")
        if server.locked:
            hint = "Unlock it, then run the request again."
            return Fail(Conflict(f"The server {server.name} is locked.", hint))
        if server.status in _NEEDS_A_PERSON and not server.task_state:
            cause = f": {server.fault.message}" if server.fault.message else "."
            hint = "Make it active, paused or stopped, then run the request again."
            return Fail(Conflict(f"The server {server.name} is {server.status}{cause}", hint))
        if server.task_state or server.status not in _PLUGGABLE:
            state = server.task_state or server.status
            return Wait(f"the server {server.name}, which is {state}", then=step.description)
        return step
