"""Stopping 1,000 Compute Engine machines, beside Cloud Custodian."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from benchmarks.commands import Timed, workspace
from benchmarks.findings import Comparison, Findings, expect, number, spread, table
from benchmarks.peers import custodian
from outwait_sandbox.clouds.gcp import GcpCloud, batch
from outwait_sandbox.clouds.gcp.state import PROJECT, ZONES
from outwait_sandbox.clouds.server import serve

MACHINES = 1000
LATENCY = 0.05
# Google's own 1,500 a minute holds back neither side at this size.
LOW_QUOTA = 600


class _Stopwatch:
    """The cloud's clock. Its quota's minute begins with the command."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.zero = datetime.now(UTC).replace(second=0, microsecond=0)
        self._started = time.perf_counter()

    def now(self) -> datetime:
        return self.zero + timedelta(seconds=time.perf_counter() - self._started)


@dataclass(frozen=True)
class _Trial:
    last_stop: float
    command: Timed
    requests: int
    stopped: int


Connection = Mapping[str, Any]
Tool = Callable[[Connection, Callable[[], None]], Timed]
"""Prepares, calls its second argument, and runs the command that stops the machines."""


def _outwait(connection: Connection, ready: Callable[[], None]) -> Timed:
    connections = {"gcp": {"default": connection}}
    tier = {"provider": "gcp", "project": PROJECT, "labels": {"env": "dev"}}
    with workspace() as space:
        space.outwait(
            connections, {"operation": "cluster.apply", "cluster": {"name": "dev", "tiers": [tier]}}
        )
        ready()
        return space.outwait(connections, {"operation": "cluster.hibernate", "name": "dev"})


def _custodian(connection: Connection, ready: Callable[[], None]) -> Timed:
    token = custodian.log_in(connection["credentials"])
    ready()
    return custodian.stop(connection, token, {"env": "dev"})


def _trial(tool: Tool, *, batches: bool = True, quota: int | None = None) -> _Trial:
    stopwatch = _Stopwatch()
    cloud = GcpCloud(stopwatch)
    cloud.state.stop_seconds = 0
    cloud.state.calls_per_minute = quota or cloud.state.calls_per_minute
    for index in range(MACHINES):
        cloud.add_machine(f"dev-worker-{index}", labels={"env": "dev"}, zone=ZONES[index % len(ZONES)])

    def answer(request: httpx.Request) -> httpx.Response:
        time.sleep(LATENCY)
        return cloud.handle(request) if batches or request.url.path != batch.PATH else httpx.Response(404)

    def ready() -> None:
        if quota:
            # Google's quotas refill on the minute, which clients may count on.
            time.sleep(60 - time.time() % 60)
        cloud.calls.clear()
        stopwatch.restart()

    with serve(answer) as origin:
        command = tool(cloud.connection(origin), ready)
    stopped = MACHINES - len(cloud.running())
    expect("stops accepted", len(cloud.effects), stopped)
    if tool is _outwait or quota is None:
        expect("machines stopped", stopped, MACHINES)
    last_stop = (cloud.effects[-1].at - stopwatch.zero).total_seconds()
    return _Trial(last_stop, command, len(cloud.calls), stopped)


def measure(runs: int) -> Findings:
    ours, unbatched, theirs = zip(
        *((_trial(_outwait), _trial(_outwait, batches=False), _trial(_custodian)) for _ in range(runs)),
        strict=True,
    )
    sides = {"Outwait": ours, "Outwait, with no batch endpoint": unbatched, "Cloud Custodian": theirs}
    comparison = Comparison(
        f"Send {MACHINES:,} Compute Engine stops",
        "Cloud Custodian",
        [trial.last_stop for trial in ours],
        [trial.last_stop for trial in theirs],
        target=1 / 15,
    )
    rows = (
        (
            name,
            spread([trial.last_stop for trial in trials]),
            spread([trial.command.seconds for trial in trials]),
            f"{trials[0].requests:,}",
        )
        for name, trials in sides.items()
    )
    return Findings([comparison], table(("", "Last stop sent", "Command ended", "HTTP requests"), rows))


def measure_under_a_rate_limit(_: int) -> Findings:
    """Both mostly wait for the quota, so they run at once, each on a server of its own."""
    with ThreadPoolExecutor() as pool:
        trials = pool.map(lambda tool: _trial(tool, quota=LOW_QUOTA), (_outwait, _custodian))
    rows = (
        (name, f"{trial.stopped:,}", f"{number(trial.command.seconds)} s", str(trial.command.status))
        for name, trial in zip(("Outwait", "Cloud Custodian"), trials, strict=True)
    )
    header = f"At {LOW_QUOTA} writes a minute", "Machines stopped", "Command ended", "Exit status"
    return Findings(details=table(header, rows))
