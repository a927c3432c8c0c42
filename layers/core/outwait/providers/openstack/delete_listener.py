"""openstack.listener.delete"""

from outwait.errors import Busy
from outwait.lifecycle.operation import Accepted, Act, Decision, Done, Json, Situation
from outwait.providers.openstack.listener_models import ListenerState
from outwait.providers.openstack.listeners import ListenerById, ListenerOperation, ListenerRequest
from outwait.providers.openstack.octavia import LISTENERS


class DeleteListener(ListenerById[ListenerRequest], ListenerOperation[ListenerRequest]):
    """Delete a listener with its L7 policies. Its pools remain."""

    request_model = ListenerRequest

    def target(self) -> Json:
        return {"exists": False}

    def decide(self, observation: ListenerState, situation: Situation) -> Decision:
        listener, balancer = observation.listener, observation.balancer
        if listener is None or balancer is None:
            return self.when_ready(Done(), observation, situation)
        description = f"Delete listener {listener.id} ({listener.protocol}, port {listener.protocol_port})."
        step = self.step("delete", description, balancer, listener_id=listener.id)
        return self.when_ready(step, observation, situation)

    def act(self, step: Act, observation: ListenerState) -> Accepted:
        reply = self.octavia.send("DELETE", f"{LISTENERS}/{self.request.listener_id}")
        if reply.is_missing:
            raise Busy("somebody else has just deleted the listener")
        self.octavia.checked(reply)
        return Accepted()
