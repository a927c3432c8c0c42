"""What creating, updating and deleting a listener share. The record belongs to the port that it holds."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from pydantic import Field

from outwait.context import Context
from outwait.errors import Conflict, NotFound, ProviderFailed
from outwait.lifecycle.operation import (
    Accepted,
    Act,
    Decision,
    Done,
    Fail,
    Failed,
    Irrelevant,
    Json,
    Landed,
    Operation,
    Reading,
    Running,
    Situation,
    Unseen,
    Verdict,
    Wait,
)
from outwait.lifecycle.record import Attempt
from outwait.lifecycle.timing import Pace
from outwait.providers.openstack.listener_settings import FIELDS, differing, for_update, verifiable
from outwait.providers.openstack.octavia import LISTENERS, Balancer, Listener, Octavia, OneListener, transport
from outwait.providers.openstack.requests import Id, OpenStackRequest


class ListenerRequest(OpenStackRequest):
    listener_id: Id = Field(description="The listener's ID")


@dataclass(frozen=True)
class Seen:
    listener: Listener | None
    balancer: Balancer | None = None


def key_of(balancer_id: str, protocol: str, port: int) -> str:
    return f"openstack/loadbalancer/{balancer_id}/listener/{transport(protocol)}/{port}"


def no_such(kind: str, resource_id: str) -> NotFound:
    return NotFound(f"There is no {kind} {resource_id} in this region.")


RequestT = TypeVar("RequestT", bound=OpenStackRequest)


class ListenerReading(Reading[RequestT, Seen]):
    def __init__(self, request: RequestT, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.octavia = Octavia(context, request.connection, request.region)

    def describe(self, observation: Seen, situation: Situation) -> Json:
        listener, balancer = observation.listener, observation.balancer
        identity = ("project_id", "provisioning_status", "operating_status", "protocol", "protocol_port")
        shown = listener.model_dump() if listener else {}
        return {
            "listener_id": listener.id if listener else getattr(self.request, "listener_id", None),
            "loadbalancer_id": listener.balancer_id if listener else balancer and balancer.id,
            **{name: shown.get(name) for name in (*identity, *FIELDS)},
            "region": self.octavia.region,
        }


class ListenerOperation(ListenerReading[RequestT], Operation[RequestT, Seen]):
    visibility_seconds = 20

    def pace(self, observation: Seen) -> Pace:
        # A new balancer takes minutes. Any other turn takes seconds, and goes to whoever asks first.
        booting = observation.balancer and observation.balancer.provisioning_status == "PENDING_CREATE"
        return Pace(first_checks=(), interval=5 if booting else 1)

    def judge(self, attempt: Attempt, observation: Seen, situation: Situation) -> Verdict:
        listener, balancer, details = observation.listener, observation.balancer, attempt.details
        # A read no older than the one we acted on cannot predate the write before ours.
        landed = Landed(
            proven=balancer is None or (balancer.updated_at or "") >= details["balancer_updated_at"]
        )
        if attempt.action == "delete" and (listener is None or listener.id != details["listener_id"]):
            return landed
        if balancer is None or balancer.provisioning_status == "ERROR":
            return Irrelevant()
        if listener is None or not _shows(attempt, listener):
            # No create can land on a port that another listener holds.
            return Irrelevant() if listener and attempt.action == "create" else Unseen()
        if attempt.state == "landed":
            return Unseen() if attempt.action == "delete" else landed
        if listener.provisioning_status == "ERROR":
            message = f"Octavia failed to {attempt.action} the listener {listener.id}, which is now in ERROR."
            return Failed(
                ProviderFailed(message, "Octavia gives no cause. Running the request again retries.")
            )
        if listener.provisioning_status != "ACTIVE":
            return Running(f"the listener, which is {listener.provisioning_status}")
        return Unseen() if attempt.action == "delete" else landed

    def step(self, action: str, description: str, balancer: Balancer, **details: object) -> Act:
        baseline = {"balancer_updated_at": balancer.updated_at or ""}
        return Act(action, description, {"balancer_id": balancer.id, **details}, baseline=baseline)

    def when_ready(self, then: Act | Done, seen: Seen, situation: Situation) -> Decision:
        """`then`, once the balancer and the listener are at rest."""
        balancer, listener = seen.balancer, seen.listener
        plan = then.description if isinstance(then, Act) else None
        if balancer and balancer.provisioning_status == "ERROR":
            wrote = situation.own_attempt and situation.own_attempt.state != "refused"
            message = f"The load balancer {balancer.id} is in ERROR, and takes no changes."
            hint = "Have the cloud's operator fail it over, then run the request again."
            return Fail((ProviderFailed if wrote else Conflict)(message, hint))
        if balancer and balancer.provisioning_status != "ACTIVE":
            return Wait(f"the load balancer, which is {balancer.provisioning_status}", then=plan)
        if listener and listener.provisioning_status not in ("ACTIVE", "ERROR"):
            return Wait(f"the listener, which is {listener.provisioning_status}", then=plan)
        return then

    def update_to(self, wanted: Json, listener: Listener, balancer: Balancer) -> Act | Done:
        changes = differing(wanted, listener.settings)
        # Octavia stores values before it applies them, so those of a listener in ERROR prove nothing.
        repair = listener.provisioning_status == "ERROR"
        if not (changes or repair):
            return Done()
        what = f"Set {', '.join(changes)} on" if changes else "Apply again the settings of"
        return self.step(
            "update",
            f"{what} listener {listener.id}{', which is in ERROR' if repair else ''}.",
            balancer,
            listener_id=listener.id,
            settings=wanted if repair else changes,
            leaves_a_trace=bool(verifiable(changes)),
            was=listener.provisioning_status,
        )

    def act(self, step: Act, observation: Seen) -> Accepted:
        body = {"listener": for_update(step.details["settings"])}
        self.octavia.call("PUT", f"{LISTENERS}/{step.details['listener_id']}", json=body).parse(OneListener)
        return Accepted()


def _shows(attempt: Attempt, listener: Listener) -> bool:
    """Whether the listener bears the marks of the attempt, finished or not."""
    details, answered = attempt.details, attempt.state != "unknown"
    if attempt.action == "create":
        equal = listener.protocol == details["protocol"] and not differing(
            details["settings"], listener.settings
        )
        return equal or listener.id == attempt.task
    if listener.id != details["listener_id"]:
        return False
    if attempt.action == "delete":
        return answered or listener.provisioning_status == "PENDING_DELETE"
    repaired = details["was"] == "ERROR" != listener.provisioning_status
    stored = not differing(verifiable(details["settings"]), listener.settings)
    return stored and (answered or repaired or details["leaves_a_trace"])


ByIdT = TypeVar("ByIdT", bound=ListenerRequest)


class ListenerById(ListenerReading[ByIdT]):
    def identify(self) -> str:
        listener = self.octavia.listener(self.request.listener_id)
        if listener is None:
            return f"openstack/listener/{self.request.listener_id}"
        return key_of(listener.balancer_id, listener.protocol, listener.protocol_port)

    def observe(self, situation: Situation) -> Seen:
        listener, attempt = self.octavia.listener(self.request.listener_id), situation.attempt
        balancer_id = listener.balancer_id if listener else attempt and attempt.details["balancer_id"]
        return Seen(listener, self.octavia.balancer(balancer_id) if balancer_id else None)
