"""How long after a provider's work ends the result comes, beside checks at a fixed interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean

from benchmarks.findings import Comparison, Findings, expect, number, table
from outwait_sandbox.clouds.gcp.state import PROJECT
from tests.support.world import World


@dataclass(frozen=True)
class Promptness:
    """For each duration of the work: seconds from its end to the result, and reads after the write."""

    delays: Sequence[float]
    checks: Sequence[int]


def durations(shortest: float, longest: float, count: int) -> list[float]:
    """Evenly spread, and never whole seconds, which would coincide with checks."""
    return [shortest + (longest - shortest) * (index + 0.5) / count + 0.001 for index in range(count)]


def every(interval: float, lasting: Sequence[float]) -> Promptness:
    checks = [math.ceil(seconds / interval) for seconds in lasting]
    return Promptness([count * interval - each for count, each in zip(checks, lasting, strict=True)], checks)


def ovh_moves(lasting: Sequence[float]) -> Promptness:
    return _timed(_move, lasting)


def hibernations(lasting: Sequence[float]) -> Promptness:
    return _timed(_hibernate, lasting)


def _timed(work: Callable[[World, int, float], tuple[float, int]], lasting: Sequence[float]) -> Promptness:
    with World() as world:
        results = [work(world, index, seconds) for index, seconds in enumerate(lasting)]
    # StartOperation reads once more straight after its write, which `polls` leaves out.
    return Promptness([delay for delay, _ in results], [polls + 1 for _, polls in results])


def _move(world: World, index: int, seconds: float) -> tuple[float, int]:
    cloud, ip, server = world.clouds.ovh, f"2001:db8:{index + 1:x}::/64", "ns3001.example.net"
    cloud.add_service(server)
    cloud.add_ip(ip)
    cloud.script_next(seconds=seconds)
    result = world.ok(operation="ovh.ip.move", ip=ip, to=server)
    expect("routing", cloud.routed_to(ip), server)
    return (world.time.now() - cloud.effects[-1].at).total_seconds() - seconds, result["polls"]


def _hibernate(world: World, index: int, seconds: float) -> tuple[float, int]:
    cloud, name = world.clouds.gcp, f"team-{index}"
    for machine in range(1, 4):
        cloud.add_machine(f"{name}-{machine}", labels={"team": name}, stop_seconds=seconds / machine)
    tier = {"provider": "gcp", "project": PROJECT, "labels": {"team": name}}
    world.ok(operation="cluster.apply", cluster={"name": name, "schedule": False, "tiers": [tier]})
    result = world.ok(operation="cluster.hibernate", name=name)
    expect("machines running", cloud.running(), set())
    return (world.time.now() - cloud.effects[-1].at).total_seconds() - seconds, result["polls"]


def measure(_: int) -> Findings:
    tasks, stops = durations(30, 180, 150), durations(45, 180, 135)
    moves, ten = ovh_moves(tasks), every(10, tasks)
    clusters, sixty = hibernations(stops), every(60, stops)
    comparisons = [
        Comparison(
            "Mean delay after an OVH task", "a check every 10 s", *_means(moves.delays, ten.delays), 0.7
        ),
        Comparison(
            "Checks of an OVH task", "a check every 10 s", *_means(moves.checks, ten.checks), 1.5, "{}", False
        ),
        Comparison(
            "Mean delay after a cluster stops",
            "a check every 60 s",
            *_means(clusters.delays, sixty.delays),
            0.3,
        ),
    ]
    sides = {
        "OVH task, Outwait": moves,
        "OVH task, a check every 10 s": ten,
        "Cluster, Outwait": clusters,
        "Cluster, a check every 60 s": sixty,
    }
    rows = (
        (name, f"{number(mean(side.delays))} s", f"{number(max(side.delays))} s", number(mean(side.checks)))
        for name, side in sides.items()
    )
    return Findings(comparisons, table(("", "Mean delay", "Longest delay", "Mean checks"), rows))


def _means(ours: Sequence[float], theirs: Sequence[float]) -> tuple[list[float], list[float]]:
    return [mean(ours)], [mean(theirs)]
