"""Every check, in order."""

from collections.abc import Iterator

from outwait_cli.backends.backend import Backend
from outwait_cli.backends.stack import Stack
from outwait_cli.doctor import inside, resources
from outwait_cli.doctor.findings import Finding, guarded


def check_stack(stack: Stack, backend: Backend) -> Iterator[Finding]:
    yield resources.deployment(stack)
    version = resources.version(stack)
    yield version
    yield from guarded("schedules", resources.schedules(stack))
    yield from guarded("sweep", resources.last_sweep(stack, backend))
    yield from guarded("alerts", resources.subscribers(stack))
    if version.fails:
        # An older stack does not know these executions from real work, and would alert if one failed.
        yield from _skipped("execution", "connections", "clusters", why="It needs an upgraded stack.")
        return
    (execution,) = guarded("execution", inside.execution(stack, backend))
    yield execution
    if execution.fails:
        yield from _skipped("connections", "clusters", why="It needs executions that work.")
        return
    yield from guarded("connections", inside.connections(stack, backend))
    yield from guarded("clusters", inside.clusters(backend))


def _skipped(*checks: str, why: str) -> Iterator[Finding]:
    return (Finding(check, "skipped", why) for check in checks)
