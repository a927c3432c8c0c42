"""A second opinion on the ASL: moto's interpreter ends each run as the embedded engine does."""

import io
import json
import time
from types import SimpleNamespace

import boto3
import jsonata
import pytest
from moto import mock_aws
from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.component.state.wait.wait_function.wait_function import WaitFunction
from moto.stepfunctions.parser.asl.jsonata import jsonata as motos_jsonata

from outwait.clock import SystemClock
from outwait_cli.backends.backend import Backend
from outwait_cli.engine.engine import definition
from outwait_cli.engine.functions import FOLDERS
from tests.support.bulk import large_but
from tests.support.tampering import effects, event
from tests.support.world import World

MOVE = event("ovh.ip.move")
SCENARIOS = {
    "succeeds": (MOVE, {}),
    "provider fails": ({**MOVE, "ip": "203.0.113.9"}, {}),
    "times out": ({**MOVE, "timeout": 10}, {}),
    "invalid": ({**MOVE, "to": None}, {}),
    "null clears": (
        {**event("openstack.listener.get"), "operation": "openstack.listener.update", "name": None},
        {},
    ),
    "crash is retried": (MOVE, {"StartOperation": 2}),
    "check fails for good": (MOVE, {"CheckTask": 7}),
    "finalize fails for good": (MOVE, {"Finalize": 7}),
}


def crashing(world, crashes):
    left = dict(crashes)

    def run(function, payload):
        if left.get(function):
            left[function] -= 1
            raise MemoryError
        return world.run_function(function, payload)

    return run


def outcome(world, result):
    output = {key: value for key, value in result["output"].items() if key != "task"}
    return (
        result["status"],
        result["error"] and result["error"]["code"],
        result["changed"],
        output,
        effects(world),
    )


def run_on_moto(world, run, request, monkeypatch):
    def invoke(FunctionName, Payload, **_):  # noqa: N803
        try:
            reply = {"Payload": run(FunctionName.rpartition(":")[2], json.loads(Payload))}
        except MemoryError:
            reply = {"Payload": {"errorType": "MemoryError"}, "FunctionError": "Unhandled"}
        return {**reply, "StatusCode": 200, "Payload": io.BytesIO(json.dumps(reply["Payload"]).encode())}

    monkeypatch.setattr(lambda_eval_utils, "boto_client_for", lambda **_: SimpleNamespace(invoke=invoke))
    monkeypatch.setattr(motos_jsonata, "_eval_jsonata", lambda text: jsonata.Jsonata(text).evaluate(None))
    monkeypatch.setattr(
        WaitFunction, "_wait_interval", lambda _, env, wait_seconds: world.time.advance(wait_seconds)
    )
    monkeypatch.setattr(retrier_decl, "time", SimpleNamespace(sleep=world.time.advance))
    text = definition("operation")
    for name in FOLDERS:
        text = text.replace(f"${{{name}Arn}}", f"arn:aws:lambda:us-east-1:123456789012:function:{name}")
    with mock_aws(config={"stepfunctions": {"execute_state_machine": True}}):
        client = boto3.client("stepfunctions")
        role = "arn:aws:iam::123456789012:role/operation"
        arn = client.create_state_machine(name="operation", definition=text, roleArn=role)["stateMachineArn"]
        methods = {"StartExecution": client.start_execution, "DescribeExecution": client.describe_execution}
        backend = Backend(
            lambda action, **p: methods[action](**p), arn, arn, world.time.now, lambda: time.sleep(0.02)
        )
        return backend.wait(backend.start(request))


@pytest.mark.parametrize("scenario", large_but(["succeeds"], SCENARIOS))
def test_both_interpreters_agree(scenario, monkeypatch):
    request, crashes = SCENARIOS[scenario]
    with World() as world:
        world.clouds.seed()
        world.engine.run_function = crashing(world, crashes)
        embedded = outcome(world, world.run(request))

    # moto stamps executions with the real time, so the virtual clock starts there.
    with World(SystemClock().now()) as world:
        world.clouds.seed()
        motos = outcome(world, run_on_moto(world, crashing(world, crashes), request, monkeypatch))

    assert motos == embedded
