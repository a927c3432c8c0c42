"""openstack.interface.get"""

from outwait.errors import NotFound
from outwait.lifecycle.operation import Situation
from outwait.providers.openstack.interfaces import InterfaceReading, PortRequest, ServerPorts


class GetInterface(InterfaceReading[PortRequest]):
    """Read one of a server's interfaces."""

    request_model = PortRequest

    def observe(self, situation: Situation) -> ServerPorts:
        server_id = self.request.instance_id
        ports = ServerPorts(self.nova.interfaces(server_id))
        if ports.interfaces is None:
            raise NotFound(f"There is no server {server_id} in this project and region.")
        if not ports.find(self.wanted):
            raise NotFound(f"The port {self.request.port_id} is not attached to the server {server_id}.")
        return ports
