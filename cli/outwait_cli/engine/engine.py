"""Step Functions and Lambda in this process, running the stack's own definitions and handlers."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from typing import Any

import yaml

from outwait.errors import NotFound
from outwait_cli.engine import seams
from outwait_cli.engine.functions import FOLDERS
from outwait_cli.engine.timekeeping import Timekeeper
from outwait_cli.stack_files import STACK_ROOT

LARGEST_PAYLOAD = 262_144
# Each state machine's ASL file.
STATE_MACHINES = {
    "operation": "operation",
    "sweep": "sweep",
    "runbook": "runbook",
    "self-service": "operation",
}

Invoke = Callable[[str, Any], Any]
"""Runs a function, named by its logical id, on an event."""


@cache
def definition(name: str) -> str:
    """statemachines/NAME.asl.yaml as JSON, with its substitutions still open."""
    text = (STACK_ROOT / "statemachines" / f"{name}.asl.yaml").read_text(encoding="utf-8")
    return json.dumps(yaml.load(text, yaml.CSafeLoader))


class Engine:
    def __init__(self, time: Timekeeper, run_function: Invoke, account: str = "000000000000") -> None:
        """ministack's state is global, so engines that are open together need different accounts."""
        self.time = time
        self.run_function = run_function
        self.account = account
        self.emits_status_events = False
        self.on_publish: Callable[[str, str], None] = lambda subject, text: None
        # Logical ids by ARN.
        self.functions: dict[str, str] = {}
        # ARNs by name, as in STATE_MACHINES.
        self.state_machines: dict[str, str] = {}
        # By ARN, how to create each state machine that no call has named yet.
        self._uncreated: dict[str, Callable[[], None]] = {}

    def create_state_machines(self, prefix: str) -> tuple[str, str]:
        """Create them from the ASL files, with no template. Gives the operation's ARN and the sweep's.

        Most commands need only the operation's, so each of the others is created when a call first names it.
        """
        arns = {
            f"{name}Arn": f"arn:aws:lambda:{seams.REGION}:{self.account}:function:{name}" for name in FOLDERS
        }
        self.functions = {arns[f"{name}Arn"]: name for name in FOLDERS}
        for name, file in STATE_MACHINES.items():
            arn = f"arn:aws:states:{seams.REGION}:{self.account}:stateMachine:{prefix}-{name}"
            self.state_machines[name] = arns[f"{name.title().replace('-', '')}StateMachineArn"] = arn
            self._uncreated[arn] = partial(self._create, f"{prefix}-{name}", file, arns)
        self._uncreated.pop(self.state_machines["operation"])()
        return self.state_machines["operation"], self.state_machines["sweep"]

    def call(self, action: str, **parameters: Any) -> Any:
        if create := self._uncreated.pop(parameters.get("stateMachineArn", ""), None):
            create()
        if action == "StartExecution":
            # Requests for one resource are ordered by their start times, which have milliseconds only.
            # Two that shared a millisecond would have no order.
            self.time.tick()
        try:
            return seams.call(self, action, parameters)
        except seams.ApiError as error:
            if error.code != "ExecutionDoesNotExist":
                raise
            # A runbook that is resumed names a step that an earlier process took with it.
            raise NotFound(str(error)) from None

    def forget(self, execution: str) -> None:
        """Drop an execution that has ended, whose history holds every payload of its run."""
        seams.forget_execution(self, execution)

    def close(self) -> None:
        self.time.halt()
        seams.forget(self)

    # The methods below implement `seams.Host`: ministack calls them while it runs an execution.

    def invoke(self, function_arn: str, event: Any) -> Any:
        try:
            reply = self.run_function(self.functions[function_arn], _over_the_wire(event))
            return _over_the_wire(reply)
        except Exception as error:
            if seams.is_task_failure(error):
                raise
            name = type(error).__name__
            raise seams.task_failure(
                name, json.dumps({"errorType": name, "errorMessage": str(error)})
            ) from None

    def timestamp(self) -> datetime:
        return self.time.now()

    def sleep(self, seconds: float) -> None:
        self.time.sleep(seconds)

    def spawn(self, work: Callable[[], None]) -> None:
        self.time.spawn(work)

    def _create(self, name: str, file: str, substitutions: dict[str, str]) -> None:
        text = definition(file)
        for key, value in substitutions.items():
            text = text.replace(f"${{{key}}}", value)
        role = f"arn:aws:iam::{self.account}:role/{name}"
        self.call("CreateStateMachine", name=name, definition=text, roleArn=role)


def _over_the_wire(payload: Any) -> Any:
    text = json.dumps(payload, separators=(",", ":"))
    if len(text) > LARGEST_PAYLOAD:
        raise seams.task_failure("States.DataLimitExceeded", f"A payload has {len(text)} bytes.")
    return json.loads(text)
