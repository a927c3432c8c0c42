"""The built functions under AWS's runtime client, beside one that only imports the four libraries."""

import time
from collections import defaultdict
from datetime import UTC, datetime
from statistics import median
from typing import Any

from benchmarks.commands import workspace
from benchmarks.findings import Comparison, Findings, expect, spread, table
from outwait.clock import SystemClock
from outwait_cli.engine.timekeeping import VirtualTime
from outwait_sandbox.clouds.ovh import OvhCloud
from outwait_sandbox.clouds.server import serve
from tests.packaging.lambda_host import LambdaHost
from tests.stack.deployed import Deployed
from tests.support.tampering import event

BARE = "Only the imports"
_BARE_FUNCTION = """
import boto3, httpx
from aws_lambda_powertools import Logger, Metrics
from pydantic import BaseModel

def handler(event, context):
    return {}
"""
# Starts are short and noisy.
_STARTS_PER_RUN = 5


def measure(runs: int) -> Findings:
    loaded: dict[str, list[float]] = defaultdict(list)
    answered: dict[str, list[float]] = defaultdict(list)

    def start(name: str, host: LambdaHost, payload: Any) -> Any:
        with host:
            began = time.perf_counter()
            reply = host.invoke(payload)
            answered[name].append(time.perf_counter() - began)
            loaded[name].append(host.ready_at - began)
        return reply

    clock = VirtualTime(datetime.now(UTC))
    with Deployed(clock) as stack, stack.served() as aws, workspace() as space:
        ovh = OvhCloud(SystemClock())
        ovh.seed()
        ovh.state.script.seconds = 0
        (space.folder / "app.py").write_text(_BARE_FUNCTION)
        with serve(ovh.handle) as origin:
            stack.put_connection("ovh", "default", ovh.connection(origin))

            def built(function: str, payload: Any) -> Any:
                return start(function, LambdaHost(function, stack.environments[function] | aws), payload)

            for number in range(runs * _STARTS_PER_RUN):
                start(BARE, LambdaHost(BARE, {}, space.folder), {})
                ip = ovh.add_ip(f"203.0.113.{100 + number}/32").block
                run = {
                    "execution": stack.backend.execution_arn(f"cold-{number}"),
                    "started_at": datetime.now(UTC).isoformat(),
                    "request": {**event("ovh.ip.move"), "ip": ip},
                }
                # The first delivery does little, so time the second, which sends the move.
                with LambdaHost("StartOperation", stack.environments["StartOperation"] | aws) as arrival:
                    run = arrival.invoke(run)
                result = built("Finalize", {"run": built("CheckTask", built("StartOperation", run))})
                expect("the move", (result["status"], result["warnings"]), ("SUCCEEDED", []))
                expect("due", built("FindDueClusters", {})["due"], [])

    slowest = max(loaded.keys() - {BARE}, key=lambda name: median(loaded[name]))
    work, beside = f"Cold start of the slowest, {slowest}", "importing the four libraries"
    rows = (
        (
            name,
            *(spread(each[name]) for each in (loaded, answered)),
            *(f"{median(each[name]) / median(loaded[BARE]):.2f}" for each in (loaded, answered)),
        )
        for name in loaded
    )
    header = "Function", "Loaded", "First request answered", "Ratio, loaded", "Ratio, answered"
    latest = max(answered, key=lambda name: median(answered[name]))
    comparisons = [
        Comparison(work, beside, loaded[slowest], loaded[BARE], 1.25, is_charted=False),
        Comparison(
            f"With its first request, {latest}", beside, answered[latest], loaded[BARE], is_charted=False
        ),
    ]
    return Findings(comparisons, table(header, rows))
