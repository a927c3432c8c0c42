"""StartOperation and CheckTask: take one turn, and say what the state machine does next."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from outwait.context import Context, Services
from outwait.errors import AccessDenied, Busy, Internal, OutwaitError, TimedOut, Transient
from outwait.lifecycle import steps, timing
from outwait.lifecycle.operation import Act, Continue, Decision, Done, Fail, Operation, Reading, Request, Wait
from outwait.lifecycle.run import FaultStreak, Run
from outwait.lifecycle.turn import Refusal, Turn, read
from outwait.redaction import Redactor

if TYPE_CHECKING:
    from outwait.lifecycle.step_item import StepItem

Parser = Callable[[object], tuple[type[Reading[Any, Any]], Request]]

# An execution's history holds 25,000 events and each poll adds nine. Stop well before that, to leave room
# for retries.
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
    except (Transient, OutwaitError) as error:
        run.read_faults = run.read_faults or FaultStreak()
        decision = _after_error(error, run.read_faults, run, context)
    except Exception as bug:
        telemetry.log_bug(bug, **run.log_fields)
        decision = Fail(Internal(f"Outwait met an unexpected {type(bug).__name__}."))
    if isinstance(decision, Refusal):
        run.write_faults = run.write_faults or FaultStreak()
        decision = _after_error(decision.error, run.write_faults, run, context)
    run.changed |= context.has_written
    _follow(decision, run, context)
    _redact(run, context.services.redactor)
    if run.status == "PENDING":
        telemetry.log(f"Waiting {run.wait_seconds} s for {run.waiting_for}", **run.log_fields)
    return run


def _take_turn(run: Run, context: Context, parse: Parser, *, may_act: bool) -> Decision | Refusal:
    kind, request = parse(run.request)
    # An operation may have to read its timeout from the store, and retries of that read need a deadline too.
    run.deadline = run.deadline or run.started_at + timedelta(seconds=request.timeout or kind.default_timeout)
    operation = kind(request, context, run.started_at)
    is_arrival = run.phase == "received"
    if is_arrival:
        run.deadline = run.started_at + timedelta(seconds=operation.timeout)
    in_time = context.now() < run.deadline
    # A run always ends with a read, even if that begins at its deadline, so calls get a little longer.
    grace = timing.grace((run.deadline - run.started_at).total_seconds())
    context.end_calls_at(max(run.deadline, context.now()) + timedelta(seconds=grace))
    throttled = _throttled(run, context) if in_time else None
    if throttled and is_arrival:
        return throttled
    item = _step_item(run, operation)
    operation.resource = run.resource = run.resource or operation.identify()
    run.phase = "identified" if is_arrival else run.phase
    if not isinstance(operation, Operation):
        run.plan = [] if request.dry_run else None
        return throttled or read(operation, run)
    if request.dry_run:
        return throttled or Turn(operation, run).rehearse()
    run.record_key = operation.record_key
    # The first invocation ends here, so that the state machine holds the key before the record is touched.
    # Otherwise Finalize could not close a run that fails now, and a late copy could still claim the record.
    if is_arrival:
        return Continue()
    turn = _turn(operation, run, item)
    decision: Decision | Refusal | None = None
    try:
        turn.claim()
        decision = throttled or turn.take(may_act=may_act and in_time)
        return decision
    finally:
        run.note_changes(turn.record, decision)


def _step_item(run: Run, operation: Reading[Any, Any]) -> "StepItem | None":
    may_write = isinstance(operation, Operation) and not operation.request.dry_run
    if not (may_write and steps.is_named_as_step(run.execution)):
        return None
    from outwait.lifecycle.step_item import item_of

    item = item_of(run, operation.context.services.store)
    # A resource that an earlier execution of the step, or of its undo, has deleted can't be identified again.
    run.resource = run.resource or item.resource
    return item


def _turn(operation: Operation[Any, Any], run: Run, item: "StepItem | None") -> Turn:
    if item is None:
        return Turn(operation, run)
    from outwait.lifecycle.step_turn import turn_for

    return turn_for(operation, run, item)


def _throttled(run: Run, context: Context) -> Wait | None:
    left = (run.quiet_until - context.now()).total_seconds() if run.quiet_until else 0
    return Wait(run.waiting_for or "the provider", seconds=left) if left >= 1 else None


def _after_error(
    error: Transient | OutwaitError, streak: FaultStreak, run: Run, context: Context
) -> Decision:
    if isinstance(error, OutwaitError):
        rotated = isinstance(error, AccessDenied) and context.connections.rotated()
        return Wait("the rotated credentials", seconds=1) if rotated else Fail(error)
    now = context.now()
    # Waiting in line is no fault, so it does not lengthen the backoff of a fault that follows.
    streak.count += not isinstance(error, Busy)
    if error.patience:
        streak.doubtful_since = streak.doubtful_since or now
        if (now - streak.doubtful_since).total_seconds() >= error.patience.seconds:
            return Fail(error.patience.then)
    seconds = timing.SHORTEST_WAIT if isinstance(error, Busy) else timing.backoff(streak.count)
    if error.retry_after:
        run.quiet_until = now + timedelta(seconds=error.retry_after)
        seconds = max(seconds, error.retry_after)
    return Wait(f"a retry ({error.message})", seconds=seconds)


def _follow(decision: Decision, run: Run, context: Context) -> None:
    """Turn the decision into the status that the state machine routes on."""
    run.wait_seconds, run.waiting_for = 0, None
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
    # After Continue the run always gets one more look, so that a timeout can say what it was waiting for.
    if (until_deadline <= 0 and not isinstance(decision, Continue)) or run.invocations >= _MOST_INVOCATIONS:
        run.fail(TimedOut(f"Not finished after {elapsed:.0f} s. {_what_is_left(decision)}"))
    elif not isinstance(decision, Wait):
        run.status = "READY"
    else:
        run.status, run.waiting_for = "PENDING", decision.reason[:1000]
        is_exact = decision.is_timed and run.polls < timing.MOST_EXACT_POLLS
        run.wait_seconds = timing.bounded(decision.seconds or 0, 0 if is_exact else elapsed, until_deadline)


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
