"""Free the resource, announce the result and return it."""

from typing import Any

from outwait import runtime
from outwait.lifecycle.finalize import finalize
from outwait.lifecycle.run import Run
from outwait.registry import parse_request
from outwait.result import Result


def handler(event: dict[str, Any], context: runtime.LambdaContext) -> Result:
    run = Run.model_validate(event["run"])
    return finalize(run, runtime.services(), event.get("retries", 0), parse_request)
