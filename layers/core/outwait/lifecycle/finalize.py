"""Finalize: free the resource, and turn the run into its result."""

from collections.abc import Callable

from outwait.context import Services
from outwait.entrances import is_self_service
from outwait.errors import Internal, OutwaitError, Transient
from outwait.lifecycle import attempts, claims, steps
from outwait.lifecycle.cleanup import try_cleanup
from outwait.lifecycle.decisions import as_json
from outwait.lifecycle.loop import Parser
from outwait.lifecycle.operation import Conclusion, Ending, Operation
from outwait.lifecycle.record import Record
from outwait.lifecycle.run import Run
from outwait.result import Error, Result, execution_name, fit_to_limit

_SWAP_TRIES = 10
# `outwait doctor` begins its executions' names with this. No cluster's name has an underscore, so a scheduled
# run never does. The template's rule OperationFailedUnannounced knows it too.
DIAGNOSTIC_PREFIX = "doctor_"


def finalize(run: Run, services: Services, retries: int = 0, parse: Parser | None = None) -> Result:
    """Raises Transient for the state machine to retry; `retries` says how often it has raised that."""

    def try_to(task: str, work: Callable[[], None]) -> None:
        if (why := try_cleanup(work, retries)) is not None:
            run.warn([f"Could not {task}: {why}"])
            services.telemetry.log(run.warnings[-1], "warning", **run.log_fields)

    if run.crash:
        run.fail(
            Internal(f"A handler kept failing with {run.crash[:200]}. Its last write may have happened.")
        )
    try_to("free the lease, which will expire by itself", lambda: release(run, services, parse))
    try_to("announce the result", lambda: _announce(run, services))
    result = _result(run, services)
    succeeded = run.status == "SUCCEEDED"
    outcome = {key: result.get(key) for key in ("status", "changed", "error", "elapsed_seconds", "polls")}
    services.telemetry.log("Finished", "info" if succeeded else "error", **outcome, **run.log_fields)
    if not _is_diagnostic(run):
        services.telemetry.measure(
            **{"Succeeded" if succeeded else "Failed": 1}, DurationSeconds=result["elapsed_seconds"]
        )
    return result


def release(run: Run, services: Services, parse: Parser | None = None) -> None:
    """Free the run's own lease and close it. An open attempt stays, for the next request to settle."""
    if run.record_key is None:
        return
    knew_of_changes = run.changed
    for _ in range(_SWAP_TRIES):
        now = services.clock.now()
        record = Record.load(services.store, run.record_key)
        run.note_changes(record, is_final=True)
        if run.purpose:
            from outwait.lifecycle.step_item import note_ending

            note_ending(run, record, services.store)
        # A declined run has no ending to note. It is still closed, since a late copy of one of its
        # invocations might otherwise be admitted.
        concluded = _conclude(run, record, services, parse) if parse and run.phase != "declined" else None
        claims.close(record, run.execution, now)
        # Closing drops the evidence of the run's writes, which a retry of this invocation would need again.
        if run.changed and not knew_of_changes:
            record.writers[run.execution] = now
        attempts.forget_spent(record, now)
        if record.save(services.store):
            if concluded:
                run.output, run.alerts = as_json(concluded.output), concluded.alerts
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
    record.memory = as_json(conclusion.memory, exclude_none=True)
    return conclusion


def _announce(run: Run, services: Services) -> None:
    if run.purpose == "settle":
        # It only watched, and its event would read as if the failed step had succeeded.
        return
    result = _result(run, services)
    services.announce(result)
    should_alert = run.error is not None if run.alerts is None else run.alerts
    if should_alert and not _is_diagnostic(run) and not steps.is_quiet(run) and not _is_turned_away(run):
        services.alert(result)


def _is_turned_away(run: Run) -> bool:
    """A self-service request that never reached a cluster's record concerns only the person who made it."""
    is_our_fault = run.error is not None and run.error.code == "Internal"
    return is_self_service(run.execution) and run.phase != "admitted" and not is_our_fault


def _is_diagnostic(run: Run) -> bool:
    """Whether somebody is only trying the stack out. A run that may write never counts, whatever its name."""
    return run.record_key is None and execution_name(run.execution).startswith(DIAGNOSTIC_PREFIX)


def _result(run: Run, services: Services) -> Result:
    error = run.error
    result = Result(
        operation=run.operation,
        resource=run.resource,
        status=run.status,
        changed=run.changed,
        output=dict(run.output),
        warnings=list(run.warnings),
        error=Error(code=error.code, message=error.message, hint=error.hint) if error else None,
        execution=run.execution,
        elapsed_seconds=max(0, round((services.clock.now() - run.started_at).total_seconds())),
        polls=run.polls,
    )
    if run.plan is not None:
        result["plan"] = result["output"]["plan"] = run.plan
    fit_to_limit(result, steps.LARGEST_STEP_RESULT if steps.is_named_as_step(run.execution) else None)
    return result
