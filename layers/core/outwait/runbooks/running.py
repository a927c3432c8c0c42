"""One invocation's work on a real run: note what a step's execution gave, and choose the next one."""

from dataclasses import dataclass

from outwait.context import Services
from outwait.errors import Internal, InvalidRequest, OutwaitError
from outwait.lifecycle.decisions import Json
from outwait.lifecycle.record import Problem
from outwait.lifecycle.step_item import Assignment, StepItem, slot_of
from outwait.lifecycle.undo import Undo
from outwait.registry import parse_request
from outwait.result import execution_name
from outwait.runbooks.definition import Runbook, Step
from outwait.runbooks.outcomes import note_settling, note_step, note_undo, undo_for, warn
from outwait.runbooks.planner import Next, next_task
from outwait.runbooks.progress import Progress, StepProgress, Task, UndoOutcome
from outwait.runbooks.record import RunRecord
from outwait.runbooks.references import INPUTS
from outwait.runbooks.state import Sighting, Start, State


@dataclass
class Running:
    runbook: Runbook
    record: RunRecord
    progress: Progress
    state: State
    services: Services

    def note_result(self, task: Task, sighting: Sighting) -> None:
        """Note how the task ended. One that a dead run left without a result is simply started again."""
        result, step = sighting.parsed_result(), self.runbook.step(task.position)
        self.progress.task = None
        if result is None and task.started_by != self.state.execution:
            return
        error = sighting.problem() if result is None else result["error"] and Problem(**result["error"])
        item, noted = self._item(step), self.progress.steps[step.position]
        if task.purpose == "undo":
            note_undo(noted, task.summary, error, has_written=item.undo_writes.state is not None)
        elif task.purpose == "settle":
            note_settling(noted, item, error)
        else:
            note_step(noted, step, item, result, error)
            if item.changed_memory and not noted.changed:
                # A hold is a change too, though the step's own result does not count it.
                noted.changed = not step.can_be_undone or isinstance(self._plan_undo(step, item), Undo)
        if result and (task.purpose == "do" or (task.purpose == "settle" and not error)):
            item.output = result["output"]
        if item.assignment and item.assignment.execution == task.execution:
            # An execution that ended without a result may have an invocation still alive, which must stop.
            item.assignment = None
        self._save(item)
        warn(self.progress, step, result["warnings"] if result else [])

    def choose(self) -> Task | None:
        """The next execution to start, which is assigned in its step's item. None once the run is over."""
        while chosen := next_task(self.progress, undoes=self.runbook.on_failure == "undo"):
            step = self.runbook.step(chosen.position)
            item = self._item(step)
            undo, request = None, None
            if chosen.purpose == "do":
                request = self._request_of(step)
            elif chosen.purpose == "settle":
                request = {name: value for name, value in item.request.items() if name != "timeout"}
            elif undo := self._undo_of(step, item):
                request = undo.request
            if request:
                return self._assign(chosen, item, request, undo)
        return None

    def start_of(self, task: Task) -> Start:
        assignment = self._item(self.runbook.step(task.position)).assignment
        if assignment is None or assignment.execution != task.execution:
            raise Internal("The step's item does not name the execution that the runbook was about to start.")
        return Start(name=execution_name(task.execution), request=assignment.request)

    def outputs(self) -> list[Json | None]:
        steps = zip(self.runbook.each_step(), self.progress.steps, strict=True)
        return [None if noted.status == "NOT_RUN" else self._item(step).output for step, noted in steps]

    def _item(self, step: Step) -> StepItem:
        item = StepItem.load(self.services.store, slot_of(self.runbook.runbook, step.position))
        if item.run == self.progress.run:
            return item
        return item.emptied(run=self.progress.run, runbook=self.runbook.runbook, step=step.id)

    def _save(self, item: StepItem) -> None:
        """A late copy of an invocation must not write over an item that the run has since moved on with."""
        self.record.check_is_current()
        item.save(self.services.store)

    def _assign(self, chosen: Next, item: StepItem, request: Json, undo: Undo | None) -> Task:
        state, step, now = self.state, self.runbook.step(chosen.position), self.services.clock.now()
        self.progress.tasks_started += 1
        execution = state.arn_of(
            state.name_for(self.runbook, step, chosen.purpose, self.progress.tasks_started)
        )
        item.assignment = Assignment(execution=execution, purpose=chosen.purpose, request=request, undo=undo)
        if chosen.purpose == "do":
            item.request = request
        writes = {"do": item.writes, "undo": item.undo_writes}.get(chosen.purpose)
        if writes and execution not in writes.executions:
            writes.executions.append(execution)
        self._save(item)
        summary = undo.summary if undo else ""
        return Task(
            **vars(chosen), execution=execution, started_by=state.execution, started_at=now, summary=summary
        )

    def _request_of(self, step: Step) -> Json | None:
        """None if the step fails before it can start."""
        values = {}
        try:
            for reference in step.references:
                if (value := self._values_of(reference.source).get(reference.key)) is None:
                    raise InvalidRequest(
                        f"{reference.path[0]}: {reference} is null, so the step was not started.",
                        f"Check the output of the step {reference.source}.",
                    )
                values[str(reference)] = value
            request = step.request(values)
            parse_request(request)
        except InvalidRequest as error:
            self.progress.steps[step.position] = StepProgress(status="FAILED", error=Problem.of(error))
            return None
        return request

    def _values_of(self, source: str) -> Json:
        if source == INPUTS:
            return self.runbook.values
        return self._item(next(step for step in self.runbook.each_step() if step.id == source)).output or {}

    def _undo_of(self, step: Step, item: StepItem) -> Undo | None:
        """None if no request is needed, or none is safe. The step is then noted as reviewed."""
        noted = self.progress.steps[step.position]
        answer = self._plan_undo(step, item) if noted.changed else None
        if isinstance(answer, Undo):
            return answer
        noted.is_reviewed, noted.undo = True, answer
        return None

    def _plan_undo(self, step: Step, item: StepItem) -> Undo | UndoOutcome | None:
        try:
            return undo_for(step, item, self.services)
        except OutwaitError as error:
            return UndoOutcome(status="FAILED", reason=f"{error.code}: {error.message}")
