"""A simulated Acme."""

from outwait_sandbox.clouds.acme.cloud import AcmeCloud

from outwait_sandbox.clouds.simulation import Simulation

SIMULATION = Simulation(
    AcmeCloud,
    captions={"server": "{server} is the {description}".format},
    tiers=[{"provider": "acme", "group": "shop"}],
)
