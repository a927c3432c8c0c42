"""A simulated OVHcloud."""

from outwait_sandbox.clouds.ovh.cloud import OvhCloud
from outwait_sandbox.clouds.simulation import Simulation

__all__ = ["OvhCloud"]

SIMULATION = Simulation(
    OvhCloud,
    captions={"ip": lambda ip, routed_to, **_: f"{ip} → {routed_to}" if routed_to else f"{ip} is parked"},
    failures={"ip.move": {"ip": "203.0.113.9"}},
)
