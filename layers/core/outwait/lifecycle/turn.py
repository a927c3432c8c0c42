"""One invocation's work on a resource: claim the record, observe, settle, decide, and perhaps act."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from outwait.errors import Busy, OutcomeUnknown, OutwaitError, Transient
from outwait.lifecycle import attempts, claims
from outwait.lifecycle.decisions import as_json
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
from outwait.result import execution_name
from outwait.storage import Change

_SWAP_TRIES = 5


class Refusal(NamedTuple):
    """The provider turned down the write to the whole resource, for now or for good."""

    error: Transient | OutwaitError


def contended() -> Busy:
    return Busy("another run changed the record", retry_after=1)


def paced(decision: Decision, operation: Reading[Any, Any], observation: Any, run: Run) -> Decision:
    if not isinstance(decision, Wait) or decision.seconds is not None:
        return decision
    since_write = (operation.context.now() - run.wrote_at).total_seconds() if run.wrote_at else None
    return replace(decision, seconds=operation.pace(observation).wait(since_write))


def read(operation: Reading[Any, Any], run: Run) -> Decision:
    """A get. It never touches the record, so it cannot supersede or delay real work."""
    situation = Situation(operation.context.now(), run.execution, has_waited=run.polls > 0)
    observation = operation.observe(situation)
    run.output = as_json(operation.describe(observation, situation))
    return paced(operation.decide(observation, situation), operation, observation, run)


@dataclass
class Turn:
    operation: Operation[Any, Any]
    run: Run

    def __post_init__(self) -> None:
        self.context = self.operation.context
        self.store = self.context.services.store
        self.stamps = claims.stamps_for(self.operation, self.run.execution, self.context.now())
        self.record = Record.load(self.store, self.operation.record_key)
        self._may_act = True

    def rehearse(self) -> Decision:
        """A dry run: all the same reasoning, on a copy of the record that is never saved."""
        before = self._situation()
        self._admit()
        if self.run.phase == "declined":
            self.run.plan = []
            return Done()
        observation = self.operation.observe(self._situation())
        decision, situation = self._decide(observation)
        self.run.output = as_json(self.operation.describe(observation, before))
        if isinstance(decision, Fail):
            return decision
        self.run.plan = self.operation.plan(decision, observation, situation)
        return Done(warnings=decision.warnings)

    def claim(self) -> None:
        """Stamp the request, then take or renew the lease, in one write."""
        for _ in range(_SWAP_TRIES):
            claims.check_not_closed(self.record, self.run.execution)
            if claims.has_claimed(self.record, self.run.execution):
                self.run.phase = "admitted"
            self._admit()
            if self.run.phase == "declined":
                return
            claims.check_not_superseded(self.record, self.stamps)
            now = self.context.now()
            claims.stamp(self.record, self.stamps, now)
            claims.take_lease(self.record, self.run.execution, now)
            attempts.forget_spent(self.record, now)
            if self.record.save(self.store):
                self.run.phase = "admitted"
                return
            self.record = Record.load(self.store, self.operation.record_key)
        raise contended()

    def take(self, *, may_act: bool) -> Decision | Refusal:
        """Observe, decide and, if allowed, write. A returned Act is left to the next StartOperation."""
        if self.run.phase == "declined":
            return Done()
        self._may_act = may_act
        observation, decision = self._observe_and_decide()
        if may_act and isinstance(decision, Act):
            if refusal := self._send_batches(decision, observation):
                return refusal
            # The next read may show the end already, which saves a Wait.
            observation, decision = self._observe_and_decide()
        if isinstance(decision, Done) and not self.record.has_changed:
            self._confirm_no_new_attempt()
        self._save()
        return paced(decision, self.operation, observation, self.run)

    def _admit(self) -> None:
        if self.run.phase != "identified":
            return
        admission = self.operation.admit(self._situation())
        if isinstance(admission, Declined):
            self.run.phase, self.run.output = "declined", as_json(admission.output)
            self.run.warn([admission.reason])
        elif admission is not None:
            self.record.memory = as_json(admission, exclude_none=True)
            if self.operation.goes_last:
                self.stamps = claims.after_all_others(self.stamps, self.record)

    def _observe_and_decide(self) -> tuple[Any, Decision]:
        while True:
            observation = self.operation.observe(self._situation())
            decision = self._apply_decision(observation)
            if not isinstance(decision, Continue) or self.context.seconds_left() < HANDLER_SECONDS / 2:
                return observation, decision
            self._save()
            self.run.warn(decision.warnings)

    def _apply_decision(self, observation: Any) -> Decision:
        """Decide, and carry out all of the decision but its write and the saving of the record."""
        # The record may have been read again since it was claimed.
        claims.check_not_closed(self.record, self.run.execution)
        claims.check_not_superseded(self.record, self.stamps)
        decision, situation = self._decide(observation)
        if isinstance(decision, Act) and situation.holder != self.run.execution:
            holder = execution_name(situation.holder or "another run")
            decision = wait_instead(decision, f"{holder} to free the resource")
        self._store_documents(decision.documents)
        if decision.memory is not None and not isinstance(decision, Act):
            self.record.memory = as_json(decision.memory, exclude_none=True)
        situation = replace(situation, memory=self.record.memory)
        self.run.output, self.run.read_faults = as_json(self.operation.describe(observation, situation)), None
        return decision

    def _decide(self, observation: Any) -> tuple[Decision, Situation]:
        """Settle earlier writes first, so that nothing is decided on a state that is about to change."""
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

    def _send_batches(self, step: Decision, observation: Any) -> Refusal | None:
        """Batches on different subjects follow one another without a new observation."""
        sent: set[str] = set()
        while isinstance(step, Act) and sent.isdisjoint(step.subjects):
            sent.update(step.subjects)
            claimed = self.record
            whole = self._act(step, observation).get(WHOLE)
            if isinstance(whole, OutwaitError | Transient) and not isinstance(whole, OutcomeUnknown):
                return Refusal(whole)
            # If the record had to be read again, another run has written and the observation is outdated.
            if whole or self.record is not claimed or self.context.seconds_left() < HANDLER_SECONDS / 2:
                break
            step = self._decide(observation)[0]
        return None

    def _act(self, step: Act, observation: Any) -> Mapping[str, Outcome]:
        """Save the attempts, send the write, and save what the provider answered."""
        self._store_documents(step.prerequisites)
        unanswered = {attempt.subject for attempt in self.record.attempts if attempt.state == "unknown"}
        repeats = unanswered if step.repeats_safely else set()
        begun = self._attempts().begin(step, self.record, self.context.deadline)
        self.record.replace_attempts(begun)
        if WHOLE in step.subjects:
            claims.stamp_write(self.record, self.stamps, self.context.now())
        if step.memory is not None:
            self.record.memory = as_json(step.memory, exclude_none=True)
        self._save()
        self.run.warn(step.warnings)
        outcomes = self._send(step, observation)
        if any(isinstance(outcome, Accepted | OutcomeUnknown) for outcome in outcomes.values()):
            self.run.wrote_at, self.run.last_step = self.context.now(), step.description
        if any(isinstance(outcome, Accepted) for outcome in outcomes.values()):
            self.run.write_faults = None
        answer = self._attempts().answered
        self._save_answers([answer(a, outcomes[a.subject], is_repeat=a.subject in repeats) for a in begun])
        return outcomes

    def _send(self, step: Act, observation: Any) -> Mapping[str, Outcome]:
        self.context.services.telemetry.log(step.description, **self.run.log_fields)
        try:
            outcome: Outcome | Mapping[str, Outcome] = self.operation.act(step, observation)
        except (OutwaitError, Transient) as error:
            outcome = error
        return outcome if isinstance(outcome, Mapping) else dict.fromkeys(step.subjects, outcome)

    def _save_answers(self, answered: list[Attempt]) -> None:
        """If they can't be saved, the attempts stay unknown, and a later read settles them."""
        for _ in range(_SWAP_TRIES):
            waiting = {
                (a.subject, a.execution, a.sent_at) for a in self.record.attempts if a.state == "unknown"
            }
            self.record.replace_attempts(
                [a for a in answered if (a.subject, a.execution, a.sent_at) in waiting]
            )
            if self.record.save(self.store):
                return
            self.record = Record.load(self.store, self.operation.record_key)
        raise contended()

    def _store_documents(self, changes: Sequence[Change]) -> None:
        """The changes rest on an observation, so none is made if another run has written the record since."""
        if not changes:
            return
        if not (self.record.is_current(self.store) and self.store.change_many(changes, self.context.now())):
            raise contended()

    def _save(self) -> None:
        """It fails if anybody wrote while we observed, so two copies of one turn cannot both send."""
        if not self.record.save(self.store):
            raise contended()

    def _confirm_no_new_attempt(self) -> None:
        """Saving normally detects that another run wrote while we were reading. This turn saves nothing."""
        if Record.load(self.store, self.operation.record_key).attempts != self.record.attempts:
            raise contended()

    def _situation(self) -> Situation:
        now, execution = self.context.now(), self.run.execution
        visible = attempts.visible_to(execution, self.record)
        return Situation(
            now,
            execution,
            visible,
            memory=self.record.memory,
            holder=self.record.holder(now),
            has_waited=self.run.polls > 0,
            may_act=self._may_act,
        )

    def _attempts(self) -> attempts.Attempts:
        return attempts.Attempts(
            self.run.execution,
            self.context.now(),
            self.operation.visibility_of,
            self.context.services.redactor,
        )
