"""Recognising an execution that works for a runbook. Only such a one has to load `step_item.py`."""

from outwait.lifecycle.run import Run
from outwait.result import execution_name

# The template's rules OperationCutShort and OperationFailedUnannounced know this too.
STEP_PREFIX = "outwait-step_"
# A step's result passes through the runbook's state as JSON inside a string, which can double its size.
LARGEST_STEP_RESULT = 40_000


def is_named_as_step(execution: str) -> bool:
    return execution_name(execution).startswith(STEP_PREFIX)


def is_quiet(run: Run) -> bool:
    """Whether the runbook alerts in this run's place. One that only reads has no item, only its name."""
    only_read = run.record_key is None and not run.alerts
    return is_named_as_step(run.execution) and (run.purpose is not None or only_read)
