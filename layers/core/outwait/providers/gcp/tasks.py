"""Following the operations that writes begin."""

from collections.abc import Callable, Mapping
from urllib.parse import quote

from outwait.errors import AccessDenied, NotFound, OutwaitError, ProviderFailed, Transient
from outwait.http import ReplyT
from outwait.members import TaskState
from outwait.providers.gcp.client import Google
from outwait.providers.gcp.resources import OPERATION_FIELDS, Operation
from outwait.wording import one_line

OPERATION_QUERY = f"?fields={quote(OPERATION_FIELDS)}"

_WORTH_ANOTHER_TRY = (
    "ZONE_RESOURCE_POOL_EXHAUSTED",
    "RESOURCE_OPERATION_RATE_EXCEEDED",
    "RESOURCE_NOT_READY",
    "INTERNAL_ERROR",
)
_REASON_LENGTH = 300


def read_operations(
    api: Google, targets: Mapping[str, str], model: type[ReplyT], judge: Callable[[ReplyT], TaskState]
) -> dict[str, TaskState]:
    """By member id, the state of the operation at each target, unless it cannot be read just now."""
    states: dict[str, TaskState] = {}
    for member_id, answer in zip(targets, api.call_all("GET", list(targets.values())), strict=True):
        try:
            states[member_id] = judge(api.read(answer, model))
        except NotFound:
            states[member_id] = "missing"
        except AccessDenied:
            # Without this permission a lack of capacity would look like a slow start, until the deadline.
            raise
        except (OutwaitError, Transient):
            continue
    return states


def state_of(operation: Operation) -> TaskState:
    """A finished operation may show its failure as errors, as an HTTP status, or as both."""
    if operation.status != "DONE":
        return "running"
    errors, status = operation.error.errors if operation.error else (), operation.http_error_status_code or 0
    if not errors and status < 400:
        return "done"
    said = "; ".join(": ".join(filter(None, (each.code, each.message))) for each in errors)
    message = one_line(said or f"{status} {operation.http_error_message or ''}", _REASON_LENGTH)
    codes = [each.code for each in errors if each.code]
    is_temporary = (
        all(code.startswith(_WORTH_ANOTHER_TRY) for code in codes) if codes else status in (429, 500, 503)
    )
    return Transient(message) if is_temporary else ProviderFailed(message)
