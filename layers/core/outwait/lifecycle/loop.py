"""StartOperation and CheckTask: take one turn, and say what the state machine does next."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from outwait.context import Context, Services
from outwait.errors import AccessDenied, Busy, Internal, OutwaitError, TimedOut, Transient
from outwait.lifecycle import timing
from outwait.lifecycle.operation import Act, Continue, Decision, Done, Fail, Operation, Reading, Request, Wait
from outwait.lifecycle.run import Run, Trouble
from outwait.lifecycle.turn import Refused, Turn, read
from outwait.redaction import Redactor

Parser = Callable[[object], tuple[type[Reading[Any, Any]], Request]]

# Nine events each, and room for retries, within the 25,000 of an execution's history.
_MOST_INVOCATIONS = 2000


def start_operation(run: Run, services: Services, seconds: float, parse: Parser) -> Run:
    return _advance(run, Context(services, seconds, run.operation), parse, may_act=True)


def check_task(run: Run, services: Services, seconds: float, parse: Parser) -> Run:
    run.polls += 1
    return _advance(run, Context(services, seconds, run.operation), parse, may_act=False)


def _advance(run: Run, context: Context, parse: Parser, *, may_act: bool) -> Run:
    telemetry = context.services.telemetry
    run.invocations += 1
    try:
        decision = _take_turn(run, context, parse, may_act=may_act)
    except Refused as refusal:
        run.write_trouble = run.write_trouble or Trouble()
        decision = _retry(refusal.fault, run.write_trouble, run, context)
    except Transient as fault:
        run.read_trouble = run.read_trouble or Trouble()
        decision = _retry(fault, run.read_trouble, run, context)
    except OutwaitError as error:
        rotated = isinstance(error, AccessDenied) and context.connections.rotated()
        decision = Wait("the rotated credentials", seconds=1) if rotated else Fail(error)
    except Exception as bug:
        telemetry.log_bug(bug, **run.log_fields)
        decision = Fail(Internal(f"Outwait met an unexpected {type(bug).__name__}."))
    _follow(decision, run, context)
    _redact(run, context.services.redactor)
    if run.status == "PENDING":
        telemetry.log(f"Waiting {run.wait_seconds} s for {run.waiting_for}", **run.log_fields)
    return run


def _take_turn(run: Run, context: Context, parse: Parser, *, may_act: bool) -> Decision | None:
    """None once the request has arrived, and the work is left to the next StartOperation."""
    kind, request = parse(run.request)
    # An operation may have to read its timeout, and that read needs a deadline too.
    run.deadline = run.deadline or run.started_at + timedelta(seconds=request.timeout or kind.default_timeout)
    operation = kind(request, context, run.started_at)
    if run.resource is None:
        run.deadline = run.started_at + timedelta(seconds=operation.timeout)
    in_time = context.now() < run.deadline
    quiet = _quiet(run, context) if in_time else None
    if run.resource is None:
        if quiet:
            return quiet
        run.resource = operation.identify()
    operation.resource = run.resource
    if not isinstance(operation, Operation):
        run.plan = [] if request.dry_run else None
        return quiet or read(operation, run)
    if request.dry_run:
        return quiet or Turn(operation, run).rehearse()
    is_arrival, run.record_key = run.record_key is None, operation.record_key
    turn = Turn(operation, run)
    turn.claim()
    # The state machine must hold the key before any write. Otherwise a crash after one could leave a retry,
    # or Finalize, unable to find the record.
    if is_arrival and in_time and not run.declined:
        return None
    return quiet or turn.take(may_act=may_act and in_time)


def _quiet(run: Run, context: Context) -> Wait | None:
    left = (run.quiet_until - context.now()).total_seconds() if run.quiet_until else 0
    return Wait(run.waiting_for or "the provider", seconds=left) if left >= 1 else None


def _retry(fault: Transient, trouble: Trouble, run: Run, context: Context) -> Decision:
    now = context.now()
    trouble.count += 1
    if fault.patience:
        trouble.doubtful_since = trouble.doubtful_since or now
        if (now - trouble.doubtful_since).total_seconds() >= fault.patience.seconds:
            return Fail(fault.patience.then)
    seconds = timing.SHORTEST_WAIT if isinstance(fault, Busy) else timing.backoff(trouble.count)
    if fault.retry_after:
        run.quiet_until = now + timedelta(seconds=fault.retry_after)
        seconds = max(seconds, fault.retry_after)
    return Wait(f"a retry ({fault.message})", seconds=seconds)


def _follow(decision: Decision | None, run: Run, context: Context) -> None:
    run.wait_seconds, run.waiting_for = 0, None
    if decision is None:
        run.status = "READY"
        return
    run.warn(decision.warnings)
    if isinstance(decision, Done):
        run.status = "SUCCEEDED"
        return
    if isinstance(decision, Fail):
        run.fail(decision.error)
        return
    now = context.now()
    elapsed = (now - run.started_at).total_seconds()
    until_deadline = ((run.deadline or now) - now).total_seconds()
    if until_deadline <= 0 or run.invocations >= _MOST_INVOCATIONS:
        run.fail(TimedOut(f"Not finished after {elapsed:.0f} s. {_what_is_left(decision)}"))
    elif not isinstance(decision, Wait):
        run.status = "READY"
    else:
        run.status, run.waiting_for = "PENDING", decision.reason[:1000]
        run.wait_seconds = timing.bounded(decision.seconds or 0, elapsed, until_deadline)


def _what_is_left(decision: Act | Continue | Wait) -> str:
    if isinstance(decision, Wait):
        return f"Still waiting for {decision.reason}."
    return f"Still to do: {decision.description}" if isinstance(decision, Act) else "There is more to read."


def _redact(run: Run, redactor: Redactor) -> None:
    run.output = redactor.output(run.output)
    run.warnings = [redactor.text(warning) for warning in run.warnings]
    run.plan = run.plan and [redactor.text(step) for step in run.plan]
    run.waiting_for = run.waiting_for and redactor.text(run.waiting_for)
    run.last_step = run.last_step and redactor.text(run.last_step)
    if run.error:
        texts = {"message": redactor.text(run.error.message), "hint": redactor.text(run.error.hint)}
        run.error = run.error.model_copy(update=texts)
