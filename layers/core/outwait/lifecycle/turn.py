"""One invocation's work on a resource: claim the record, observe, settle, decide, and perhaps act."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from outwait.errors import Busy, OutcomeUnknown, OutwaitError, Transient
from outwait.lifecycle import attempts, claims
from outwait.lifecycle.guard import guarded, wait_instead
from outwait.lifecycle.operation import (
    Accepted,
    Act,
    Continue,
    Decision,
    Declined,
    Done,
    Fail,
    Operation,
    Outcome,
    Reading,
    Situation,
    Wait,
)
from outwait.lifecycle.record import WHOLE, Attempt, Record
from outwait.lifecycle.run import Run
from outwait.lifecycle.timing import HANDLER_SECONDS
from outwait.storage import Change

_SWAP_TRIES = 5


class Refused(Exception):
    """The write, and not a read, met a temporary fault."""

    def __init__(self, fault: Transient) -> None:
        self.fault = fault


def _contended() -> Busy:
    return Busy("another run changed the record", retry_after=1)


def _paced(decision: Decision, operation: Reading[Any, Any], observation: Any, run: Run) -> Decision:
    if not isinstance(decision, Wait) or decision.seconds is not None:
        return decision
    since_write = (operation.context.now() - run.wrote_at).total_seconds() if run.wrote_at else None
    return replace(decision, seconds=operation.pace(observation).wait(since_write))


def read(operation: Reading[Any, Any], run: Run) -> Decision:
    """A get, which never writes the record (rule 8)."""
    situation = Situation(operation.context.now(), run.execution)
    observation = operation.observe(situation)
    run.output = operation.describe(observation, situation)
    return _paced(operation.decide(observation, situation), operation, observation, run)


@dataclass
class Turn:
    operation: Operation[Any, Any]
    run: Run

    def __post_init__(self) -> None:
        self.context = self.operation.context
        self.store = self.context.services.store
        self.stamps = claims.stamps_for(self.operation, self.run.execution, self.context.now())
        self.record = Record.load(self.store, self.operation.record_key)

    def rehearse(self) -> Decision:
        """A dry run: all the same reasoning, on a copy of the record that is never saved (rule 8)."""
        before = self._situation()
        self._admit()
        if self.run.declined:
            self.run.plan = []
            return Done()
        observation = self.operation.observe(self._situation())
        decision, situation = self._decide(observation)
        self.run.output = self.operation.describe(observation, before)
        if isinstance(decision, Fail):
            return decision
        self.run.plan = self.operation.plan(decision, observation, situation)
        return Done(warnings=decision.warnings)

    def claim(self) -> None:
        """Stamp the request, then take or renew the lease, in one write."""
        for _ in range(_SWAP_TRIES):
            self.run.changed |= attempts.has_written(self.run.execution, self.record)
            claims.check_not_closed(self.record, self.run.execution)
            self.run.admitted |= claims.has_claimed(self.record, self.run.execution)
            self._admit()
            if self.run.declined:
                return
            claims.check_not_superseded(self.record, self.stamps)
            now = self.context.now()
            claims.stamp(self.record, self.stamps, now)
            claims.take_lease(self.record, self.run.execution, now)
            attempts.forget_spent(self.record, now)
            if self.record.save(self.store):
                self.run.admitted = True
                return
            self.record = Record.load(self.store, self.operation.record_key)
        raise _contended()

    def take(self, *, may_act: bool) -> Decision:
        """Act is returned only when it is left to the next StartOperation."""
        if self.run.declined:
            return Done()
        observation, decision = self._observe_and_decide()
        if may_act and isinstance(decision, Act):
            self._act_while_due(decision, observation)
            # The next read may show the end already, which saves a Wait.
            observation, decision = self._observe_and_decide()
        if isinstance(decision, Done) and not self.record.has_changed:
            self._confirm_no_new_attempt()
        self._save()
        self.run.changed |= isinstance(decision, Done) and decision.changed
        return _paced(decision, self.operation, observation, self.run)

    def _admit(self) -> None:
        if self.run.admitted or self.run.declined:
            return
        admission = self.operation.admit(self._situation())
        if isinstance(admission, Declined):
            self.run.declined, self.run.output = True, admission.output
            self.run.warn([admission.reason])
        elif admission is not None:
            self.record.memory = admission
            if self.operation.goes_last:
                self.stamps = claims.after_all_others(self.stamps, self.record)

    def _observe_and_decide(self) -> tuple[Any, Decision]:
        while True:
            observation = self.operation.observe(self._situation())
            decision = self._look(observation)
            if not isinstance(decision, Continue) or self.context.seconds_left() < HANDLER_SECONDS / 2:
                return observation, decision
            self._save()
            self.run.warn(decision.warnings)

    def _look(self, observation: Any) -> Decision:
        claims.check_not_closed(self.record, self.run.execution)
        claims.check_not_superseded(self.record, self.stamps)
        decision, situation = self._decide(observation)
        if isinstance(decision, Act) and situation.holder != self.run.execution:
            holder = (situation.holder or "another run").rpartition(":")[2]
            decision = wait_instead(decision, f"{holder} to free the resource")
        self._store_documents(decision.documents)
        if decision.memory is not None and not isinstance(decision, Act):
            self.record.memory = decision.memory
        self.run.changed |= attempts.has_written(self.run.execution, self.record)
        self.run.output = self.operation.describe(observation, replace(situation, memory=self.record.memory))
        self.run.read_trouble = None
        return decision

    def _decide(self, observation: Any) -> tuple[Decision, Situation]:
        before = self._situation()
        unsettled = self._attempts().settle(
            self.record, lambda attempt: self.operation.judge(attempt, observation, before)
        )
        situation = replace(self._situation(), unsettled=unsettled)
        mine = situation.own_attempt
        if mine and mine.state == "failed" and mine.problem:
            return Fail(mine.problem.error()), situation
        if WHOLE in unsettled:
            return Wait(unsettled[WHOLE]), situation
        return guarded(self.operation.decide(observation, situation), situation), situation

    def _act_while_due(self, step: Decision, observation: Any) -> None:
        """Batches on different subjects follow one another without a new list."""
        sent: set[str] = set()
        while isinstance(step, Act) and sent.isdisjoint(step.subjects):
            sent.update(step.subjects)
            undisturbed = self._act(step, observation)
            if WHOLE in sent or not undisturbed or self.context.seconds_left() < HANDLER_SECONDS / 2:
                return
            step = self._decide(observation)[0]

    def _act(self, step: Act, observation: Any) -> bool:
        self._store_documents(step.prerequisites)
        repeats = {attempt.subject for attempt in self.record.attempts if attempt.state == "unknown"}
        begun = self._attempts().begin(step, self.record, self.context.deadline)
        self.record.replace_attempts(begun)
        if step.memory is not None:
            self.record.memory = step.memory
        self._save()
        self.run.warn(step.warnings)
        outcomes = self._send(step, observation)
        if any(isinstance(outcome, Accepted | OutcomeUnknown) for outcome in outcomes.values()):
            self.run.wrote_at, self.run.last_step = self.context.now(), step.description
        if any(isinstance(outcome, Accepted) for outcome in outcomes.values()):
            self.run.changed, self.run.write_trouble = True, None
        answers = self._attempts()
        undisturbed = self._save_answers(
            [
                answers.answered(
                    attempt,
                    outcomes[attempt.subject],
                    is_repeat=step.repeats_safely and attempt.subject in repeats,
                )
                for attempt in begun
            ]
        )
        whole = outcomes.get(WHOLE)
        if isinstance(whole, OutwaitError):
            raise whole
        if isinstance(whole, Transient) and not isinstance(whole, OutcomeUnknown):
            raise Refused(whole)
        return undisturbed

    def _send(self, step: Act, observation: Any) -> Mapping[str, Outcome]:
        self.context.services.telemetry.log(step.description, **self.run.log_fields)
        try:
            outcome: Outcome | Mapping[str, Outcome] = self.operation.act(step, observation)
        except (OutwaitError, Transient) as error:
            outcome = error
        return outcome if isinstance(outcome, Mapping) else dict.fromkeys(step.subjects, outcome)

    def _save_answers(self, answered: list[Attempt]) -> bool:
        """False if others wrote meanwhile. If the answers can't be saved, the attempts stay unknown."""
        for tries in range(_SWAP_TRIES):
            waiting = {
                (a.subject, a.execution, a.sent_at) for a in self.record.attempts if a.state == "unknown"
            }
            self.record.replace_attempts(
                [a for a in answered if (a.subject, a.execution, a.sent_at) in waiting]
            )
            if self.record.save(self.store):
                return tries == 0
            self.record = Record.load(self.store, self.operation.record_key)
        raise _contended()

    def _store_documents(self, changes: Sequence[Change]) -> None:
        """They follow from an observation, which a newer run's write to the record would have outdated."""
        if not changes:
            return
        if not (self.record.is_current(self.store) and self.store.change_many(changes, self.context.now())):
            raise _contended()

    def _save(self) -> None:
        """Against the version that was read before observing (rule 4)."""
        if not self.record.save(self.store):
            raise _contended()

    def _confirm_no_new_attempt(self) -> None:
        """With nothing to save, no swap fails on a write that began while we observed (rule 3)."""
        if Record.load(self.store, self.operation.record_key).attempts != self.record.attempts:
            raise _contended()

    def _situation(self) -> Situation:
        now, execution = self.context.now(), self.run.execution
        visible = attempts.visible_to(execution, self.record)
        memory, holder = self.record.memory, self.record.holder(now)
        return Situation(now, execution, visible, memory=memory, holder=holder, has_waited=self.run.polls > 0)

    def _attempts(self) -> attempts.Attempts:
        return attempts.Attempts(
            self.run.execution,
            self.context.now(),
            self.operation.visibility_of,
            self.context.services.redactor,
        )
