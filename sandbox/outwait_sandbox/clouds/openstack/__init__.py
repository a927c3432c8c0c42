"""A simulated OpenStack: Keystone, Nova and Octavia behind one origin."""

from outwait_sandbox.clouds.openstack.cloud import OpenStackCloud
from outwait_sandbox.clouds.simulation import Simulation

__all__ = ["OpenStackCloud"]

SIMULATION = Simulation(
    OpenStackCloud,
    captions={
        "interface": "{fixed_ips[0][ip_address]}, {mac_address}".format,
        "interface.detach": "port {port_id:.8} is detached".format,
        "listener": "{name}, {protocol} {protocol_port}, {provisioning_status}".format,
        "listener.delete": "listener {listener_id:.8} is gone".format,
    },
)
