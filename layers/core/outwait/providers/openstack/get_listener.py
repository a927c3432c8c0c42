"""openstack.listener.get"""

from outwait.lifecycle.operation import Situation
from outwait.providers.openstack.listener_models import ListenerState
from outwait.providers.openstack.listeners import ListenerById, ListenerRequest, no_such


class GetListener(ListenerById[ListenerRequest]):
    """Read a listener, whatever its status."""

    request_model = ListenerRequest

    def observe(self, situation: Situation) -> ListenerState:
        listener = self.octavia.listener(self.request.listener_id)
        if listener is None:
            raise no_such("listener", self.request.listener_id)
        return ListenerState(listener)
