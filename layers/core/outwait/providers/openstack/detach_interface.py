"""openstack.interface.detach"""

from outwait.errors import NotFound, RetryLimit, Transient
from outwait.lifecycle.operation import Accepted, Act, Decision, Done, Json, Situation
from outwait.providers.openstack.interfaces import InterfaceOperation, PortRequest, ServerPorts
from outwait.providers.openstack.nova import request_id


class DetachInterface(InterfaceOperation[PortRequest]):
    """Take an interface off a server. Nova deletes the port only if it made it."""

    request_model = PortRequest

    def target(self) -> Json:
        return {f"port {self.request.port_id}": "detached"}

    def decide(self, observation: ServerPorts, situation: Situation) -> Decision:
        request = self.request
        if observation.interfaces is None:
            return Done(warnings=[f"There is no server {request.instance_id} in this project and region."])
        if not observation.find(self.wanted):
            return Done()
        step = self.wanted.step("detach", f"Detach port {request.port_id} from server {request.instance_id}.")
        return self.when_ready(step, observation)

    def act(self, step: Act, observation: ServerPorts) -> Accepted:
        path = f"/servers/{self.request.instance_id}/os-interface/{self.request.port_id}"
        try:
            return Accepted(request_id(self.nova.call("DELETE", path)))
        except NotFound as refusal:
            # Read once more, since somebody else may have just deleted the port or the server.
            raise Transient(refusal.message, patience=RetryLimit(1, refusal)) from None
