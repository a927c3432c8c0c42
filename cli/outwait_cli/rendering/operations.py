"""One operation's reference."""

import json

from outwait_cli import terminal
from outwait_cli.documents.reference import Json
from outwait_cli.rendering.words import duration


def show_operation(operation: Json) -> None:
    terminal.say((operation["name"], "bold"), "  ", operation["summary"])
    terminal.say()
    terminal.table(
        (
            ((field["name"], "cyan"), "required" if field["required"] else "", field["description"] or "")
            for field in operation["fields"]
        ),
        indent=2,
    )
    terminal.say()
    terminal.say(
        f"Unless `timeout` says otherwise, it times out after {duration(operation['timeout_seconds'])}."
    )
    terminal.say()
    terminal.write(json.dumps(operation["example"], indent=2))
