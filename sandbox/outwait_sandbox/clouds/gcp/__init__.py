"""Compute Engine's instances API, and Google's logins."""

from outwait_sandbox.clouds.gcp.cloud import GcpCloud
from outwait_sandbox.clouds.simulation import Simulation

__all__ = ["GcpCloud"]

SIMULATION = Simulation(GcpCloud, services=dict.fromkeys(("stop", "start"), ("Compute Engine", "machine")))
