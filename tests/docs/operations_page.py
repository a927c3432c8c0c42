"""docs/operations.md, from the request and output models. `make docs` writes it."""

import json
import sys
from itertools import groupby

from outwait.lifecycle.operation import Request
from outwait.registry import OPERATIONS, operation_class
from outwait_cli.documents.reference import describe_operation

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


def _output(name):
    """A model's table is under the first operation that has it. Keys with one meaning share a row."""
    model = operation_class(name).output_model
    first = next(other for other in OPERATIONS if operation_class(other).output_model is model)
    if first != name:
        return f"The output is that of [{first}](#{first.replace('.', '')})."
    properties = model.model_json_schema(mode="serialization")["properties"]
    meanings = groupby(properties, key=lambda key: properties[key].get("description", ""))
    rows = (f"| {', '.join(f'`{key}`' for key in keys)} | {meaning} |" for meaning, keys in meanings)
    return "\n".join(("| Output | Meaning |", "|---|---|", *rows))


def _section(name):
    operation = describe_operation(name)
    return "\n\n".join(
        (
            f"## {name}",
            f"{operation['summary']} The default timeout is {operation['timeout_seconds'] // 60} minutes.",
            _table(field for field in operation["fields"] if field["name"] not in Request.model_fields),
            f"```json\n{json.dumps(operation['example'])}\n```",
            _output(name),
        )
    )


def page():
    fields = describe_operation(next(iter(OPERATIONS)))["fields"]
    common = _table(field for field in fields if field["name"] in Request.model_fields)
    return "\n\n".join((f"{_INTRODUCTION}\n{common}", *map(_section, OPERATIONS))) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page())
