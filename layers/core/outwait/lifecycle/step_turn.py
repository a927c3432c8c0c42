"""A turn that is taken for a runbook: to do a step, to settle its write, or to undo it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from outwait.clock import rfc3339
from outwait.errors import Superseded
from outwait.lifecycle import claims
from outwait.lifecycle.decisions import as_json
from outwait.lifecycle.operation import Act, Decision, Done, Fail, Json, Operation, Outcome, Situation, Wait
from outwait.lifecycle.record import WHOLE, Stamp
from outwait.lifecycle.run import Run
from outwait.lifecycle.step_item import StepItem
from outwait.lifecycle.turn import Refusal, Turn, contended, paced
from outwait.lifecycle.undo import Undoable
from outwait.result import execution_name

_JUST_AFTER = timedelta(microseconds=1)


def turn_for(operation: Operation[Any, Any], run: Run, item: StepItem) -> Turn:
    return {"do": DoTurn, "settle": SettleTurn, "undo": UndoTurn}[run.purpose or "do"](operation, run, item)


@dataclass
class _StepTurn(Turn):
    item: StepItem

    def __post_init__(self) -> None:
        super().__post_init__()
        self.stamps = {
            aspect: stamp.model_copy(update={"runbook": self.item.run})
            for aspect, stamp in self.stamps.items()
        }

    def _take_over(self) -> None:
        """Note what the step's earlier executions wrote, and close them, so that none can write any more."""
        self.item.learn_from(self.record)
        self.item.save(self.store)
        if self.run.phase != "identified":
            return
        for execution in (*self.item.writes.executions, *self.item.undo_writes.executions):
            if execution != self.run.execution:
                claims.close(self.record, execution, self.context.now())


class DoTurn(_StepTurn):
    """The step itself. It is a plain turn that first saves the state which an undo would restore."""

    def _admit(self) -> None:
        self._take_over()
        memory, before = self.record.memory, None
        if isinstance(self.operation, Undoable) and self.run.phase == "identified":
            before = self.operation.before_admission(self._situation())
        super()._admit()
        if before is not None and self.record.memory != memory:
            self._save_way_back(before, in_memory=True)

    def _decide(self, observation: Any) -> tuple[Decision, Situation]:
        decision, situation = super()._decide(observation)
        if isinstance(decision, Done) and decision.changed:
            self._save_way_back({}, in_memory=True)
        return decision, situation

    def _act(self, step: Act, observation: Any) -> Mapping[str, Outcome]:
        self._save_way_back(as_json(self.operation.describe(observation, self._situation())))
        return super()._act(step, observation)

    def _save_way_back(self, before: Json, *, in_memory: bool = False) -> None:
        item = self.item
        item.learn_from(self.record)
        if not may_have_changed(item, type(self.operation)):
            # Another copy of this invocation may have written since we observed, and saved the true `before`.
            if not self.record.is_current(self.store):
                raise contended()
            item.resource, item.since, item.before = self.run.resource, self.run.started_at, before
        item.changed_memory |= in_memory
        item.save(self.store)

    def _situation(self) -> Situation:
        has_written = may_have_changed(self.item, type(self.operation))
        return replace(super()._situation(), before=self.item.before if has_written else None)


class SettleTurn(_StepTurn):
    """Wait until the write of a failed step is no longer in doubt, and give what the resource is like then.

    It asks for nothing, so it leaves no stamp and takes no lease.
    """

    def claim(self) -> None:
        claims.check_not_closed(self.record, self.run.execution)
        self._take_over()
        self._save()
        self.run.phase = "admitted"

    def take(self, *, may_act: bool) -> Decision | Refusal:
        observation = self.operation.observe(self._situation())
        situation = replace(self._decide(observation)[1], before=self.item.before)
        self.run.output, self.run.read_faults = as_json(self.operation.describe(observation, situation)), None
        self._save()
        self.item.learn_from(self.record)
        self.item.save(self.store)
        executions = self.item.writes.executions
        doubts = [
            situation.unsettled.get(attempt.subject, f"the step's {attempt.action}, which is stuck")
            for attempt in self.record.attempts
            if attempt.execution in executions and attempt.is_open
        ]
        reason = next(iter(doubts), situation.unsettled.get(WHOLE))
        return paced(Wait(reason), self.operation, observation, self.run) if reason else Done()


class UndoTurn(_StepTurn):
    """The request that reverses a step. It ends Superseded if the change is no longer the runbook's own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        assert self.item.assignment
        assert self.item.assignment.undo
        assert self.item.since
        self.undo, self.since = self.item.assignment.undo, self.item.since

    def _admit(self) -> None:
        self._take_over()
        if self.item.undo_writes.state is None:
            self._check_nobody_asked_since()
        super()._admit()
        self._take_the_steps_place()

    def _decide(self, observation: Any) -> tuple[Decision, Situation]:
        decision, situation = super()._decide(observation)
        self.item.learn_from(self.record)
        ends_without_writing = isinstance(decision, Done | Fail) and self.item.undo_writes.state is None
        if self.undo.shows and (isinstance(decision, Act) or ends_without_writing):
            output = as_json(self.operation.describe(observation, situation))
            if differences := self.operation.differences(self.undo.shows, output):
                return Fail(Superseded(f"Somebody else has changed it since: {differences}.")), situation
        if isinstance(decision, Act):
            self._check_nobody_asked_since()
        return decision, situation

    def _take_the_steps_place(self) -> None:
        """Order the undo just after the runbook's own requests, so that it never supersedes a newer one."""
        for aspect, mine in self.stamps.items():
            newest, ordered_at = self.record.stamps.get(aspect), self.since + _JUST_AFTER
            if newest and newest.runbook == self.item.run:
                is_mine = newest.execution == self.run.execution
                ordered_at = max(ordered_at, newest.ordered_at + (timedelta() if is_mine else _JUST_AFTER))
            self.stamps[aspect] = mine.model_copy(update={"ordered_at": ordered_at})

    def _check_nobody_asked_since(self) -> None:
        if self.context.now() - self.since >= claims.STAMPS_KEPT:
            raise Superseded("The step is over a day old, so newer requests can no longer be ruled out.")
        for aspect in self.undo.aspects:
            outsider = self._newest_from_outside(aspect)
            if outsider and outsider.ordered_at >= self.since:
                raise Superseded(
                    f"A newer request covers it: {outsider.operation} at {rfc3339(outsider.ordered_at)} "
                    f"({execution_name(outsider.execution)})."
                )

    def _newest_from_outside(self, aspect: str) -> Stamp | None:
        newest = self.record.stamps.get(aspect)
        return newest.displaced if newest and newest.runbook == self.item.run else newest

    def _situation(self) -> Situation:
        return replace(super()._situation(), undoing=self.item.before)


def may_have_changed(item: StepItem, kind: type[Any]) -> bool:
    return item.changed_memory or may_have_written(item, kind)


def may_have_written(item: StepItem, kind: type[Any]) -> bool:
    """Whether a write of the step took effect, or may have."""
    if item.writes.state == "failed":
        return issubclass(kind, Undoable) and kind.failed_writes_show
    return item.writes.state is not None
