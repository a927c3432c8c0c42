"""Finalize: free the resource, and turn the run into its result."""

import json
from collections.abc import Callable
from typing import Any

from outwait.context import Services
from outwait.errors import Internal, OutwaitError, Transient
from outwait.lifecycle import attempts, claims
from outwait.lifecycle.loop import Parser
from outwait.lifecycle.operation import Conclusion, Ending, Operation
from outwait.lifecycle.record import Record
from outwait.lifecycle.run import Run

# A failed result becomes a Fail state's Cause, of at most 32,768 characters.
_LARGEST_FAILURE = 30_000
_LARGEST_SUCCESS = 200_000
_SWAP_TRIES = 10
# After these, a lease is left to expire and an event goes unsent, as the result matters more than either.
_RETRIES_BEFORE_GIVING_UP = 4


def finalize(run: Run, services: Services, retries: int = 0, parse: Parser | None = None) -> dict[str, Any]:
    """Raises Transient for the state machine to retry; `retries` says how often it has."""

    def try_to(task: str, work: Callable[[], None]) -> None:
        try:
            work()
        except (Transient, OutwaitError) as error:
            if isinstance(error, Transient) and retries < _RETRIES_BEFORE_GIVING_UP:
                raise
            run.warn([f"Could not {task}: {error.message}"])
            services.telemetry.log(run.warnings[-1], "warning", **run.log_fields)

    if run.crash:
        run.fail(
            Internal(f"A handler kept failing with {run.crash[:200]}. Its last write may have happened.")
        )
    try_to("free the lease, which will expire by itself", lambda: release(run, services, parse))
    try_to("announce the result", lambda: _announce(run, services))
    result = _result(run, services)
    succeeded = run.status == "SUCCEEDED"
    outcome = {key: result[key] for key in ("status", "changed", "error", "elapsed_seconds", "polls")}
    services.telemetry.log("Finished", "info" if succeeded else "error", **outcome, **run.log_fields)
    services.telemetry.measure(
        **{"Succeeded" if succeeded else "Failed": 1}, DurationSeconds=result["elapsed_seconds"]
    )
    return result


def release(run: Run, services: Services, parse: Parser | None = None) -> None:
    """Free the run's own lease and close it. An open attempt stays, for the next request to settle."""
    if run.record_key is None or run.declined:
        return
    for _ in range(_SWAP_TRIES):
        now = services.clock.now()
        record = Record.load(services.store, run.record_key)
        run.changed |= attempts.has_written(run.execution, record, count_unknown=True)
        concluded = _conclude(run, record, services, parse) if parse else None
        claims.close(record, run.execution, now)
        attempts.forget_spent(record, now)
        if record.save(services.store):
            if concluded:
                run.output, run.alerts = concluded.output, concluded.alerts
                run.warn(concluded.warnings)
            return
    raise Transient("other runs kept changing the record")


def _conclude(run: Run, record: Record, services: Services, parse: Parser) -> Conclusion | None:
    """Let the operation note the ending in the record's memory. Failing at that must not keep the lease."""
    try:
        kind, request = parse(run.request)
        if not issubclass(kind, Operation):
            return None
        subjects = [attempt.subject for attempt in record.attempts if attempt.execution == run.execution]
        ending = Ending(run.execution, run.started_at, run.error, run.changed, run.output, subjects)
        conclusion = kind.conclude(request, record.memory, ending, services)
    except OutwaitError:
        return None
    record.memory = conclusion.memory
    return conclusion


def _announce(run: Run, services: Services) -> None:
    result = _result(run, services)
    services.announce(result)
    if run.error is not None if run.alerts is None else run.alerts:
        services.alert(result)


def _result(run: Run, services: Services) -> dict[str, Any]:
    plan = {} if run.plan is None else {"plan": run.plan}
    result = {
        "operation": run.operation,
        "resource": run.resource,
        "status": run.status,
        "changed": run.changed,
        "output": {**run.output, **plan},
        "warnings": list(run.warnings),
        "error": run.error.model_dump() if run.error else None,
        "execution": run.execution,
        "elapsed_seconds": max(0, round((services.clock.now() - run.started_at).total_seconds())),
        "polls": run.polls,
        **plan,
    }
    _fit(result, _LARGEST_FAILURE if run.error else _LARGEST_SUCCESS)
    return result


def _fit(result: dict[str, Any], size: int) -> None:
    """Blank the largest parts of the output, then drop warnings, until the result is small enough."""
    output, warnings = result["output"], result["warnings"]
    for key in sorted(output, key=lambda key: len(json.dumps(output[key])), reverse=True)[:5]:
        if len(json.dumps(result)) <= size:
            return
        output[key] = None
        warnings.insert(0, f"output.{key} was left out to fit the size limit.")
    while warnings and len(json.dumps(result)) > size:
        warnings.pop()
