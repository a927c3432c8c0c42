"""docs/operations.md, from the request models and each example's result. `make docs` writes it."""

import json
import sys

from outwait.lifecycle.operation import Request
from outwait.registry import OPERATIONS
from outwait_cli.documents.reference import describe_operation
from tests.support.tampering import tampered

_INTRODUCTION = """\
<!-- Written by `make docs`. -->
# Operations

A request is one flat JSON object, which states a target: a create adopts an equal resource, and deleting what
is absent succeeds. [errors.md](errors.md) describes results. [Each provider's page](providers/) has the
details of its operations, and [hibernation.md](hibernation.md) those of clusters.

Every request also takes these fields:
"""


def _table(fields):
    rows = (f"| `{each['name']}` | {'yes' * each['required']} | {each['description']} |" for each in fields)
    return "\n".join(("| Field | Required | Meaning |", "|---|---|---|", *rows))


def _section(name):
    operation = describe_operation(name)
    with tampered(name, lambda request, answer: answer(request)) as world:
        output = world.ok(operation["example"])["output"]
    return "\n\n".join(
        (
            f"## {name}",
            f"{operation['summary']} The default timeout is {operation['timeout_seconds'] // 60} minutes.",
            _table(field for field in operation["fields"] if field["name"] not in Request.model_fields),
            f"```json\n{json.dumps(operation['example'])}\n```",
            f"Output: {', '.join(f'`{key}`' for key in output)}.",
        )
    )


def page():
    fields = describe_operation(next(iter(OPERATIONS)))["fields"]
    common = _table(field for field in fields if field["name"] in Request.model_fields)
    return "\n\n".join((f"{_INTRODUCTION}\n{common}", *map(_section, OPERATIONS))) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page())
