"""Each rule of the lifecycle, broken from outside. `patch` is pytest's `monkeypatch.setattr`."""

from outwait.lifecycle import attempts, claims, turn
from outwait.lifecycle.operation import Fail, Operation
from outwait.lifecycle.record import Record


def after(patch, owner, name, change):
    """`change(result, *arguments)` gives the method's new result."""
    original = getattr(owner, name)
    patch(owner, name, lambda *given, **named: change(original(*given, **named), *given))


def before(patch, owner, name, change):
    """`change(*arguments)` gives the arguments that the method gets instead."""
    original = getattr(owner, name)
    patch(owner, name, lambda *given, **named: original(*change(*given), **named))


def order_by_arrival(patch):
    patch(Operation, "ordered_at", property(lambda self: self.context.now()))


def never_stamp(patch):
    patch(claims, "stamp", lambda *_: None)


def drop_open_attempts_with_their_run(patch):
    def forget(record, now):
        record.keep_attempts(lambda attempt: not attempt.is_open or attempt.execution == record.holder(now))

    patch(attempts, "forget_spent", forget)


def save_over_any_version(patch):
    def overwrite(saved, record, store):
        record._version = Record.load(store, record._key)._version if not saved else record._version
        return saved or record.save(store)

    after(patch, Record, "save", overwrite)


def resend_at_once(patch):
    def without_a_window(begun, maker, *_):
        return [attempt.model_copy(update={"visible_by": maker.now}) for attempt in begun]

    after(patch, attempts.Attempts, "begin", without_a_window)


def believe_every_read(patch):
    patch(attempts.Attempts, "_last_landed", lambda *_: None)


def never_expire_a_lease(patch):
    patch(Record, "holder", lambda record, now: record.lease and record.lease.execution)


def claim_in_a_dry_run(patch):
    after(patch, turn.Turn, "rehearse", lambda decision, this: this.claim() or decision)


def fail_on_anybodys_task(patch):
    def blame(decided, this, _):
        failed = [
            attempt for attempt in this.record.attempts if attempt.state == "failed" and attempt.problem
        ]
        return (Fail(failed[0].problem.error()), decided[1]) if failed else decided

    after(patch, turn.Turn, "_decide", blame)


def ignore_that_a_run_has_closed(patch):
    patch(claims, "check_not_closed", lambda *_: None)
