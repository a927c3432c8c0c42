"""Every bad end reaches the topic once, as text that says what, why and what to do, with a link."""

import json

import pytest
from botocore.exceptions import EndpointConnectionError

from outwait_cli.documents.reference import example_request
from outwait_cli.engine import seams
from outwait_sandbox.sandbox import STACK_NAME
from tests.stack.deployed import Inbox

MOVE = example_request("ovh.ip.move")
STUCK = MOVE | {"ip": "203.0.113.9"}


def parts(text):
    """A rule's text has each line in quotes, which is the only form that EventBridge takes for several."""
    lines = [json.loads(line) if line.startswith('"') else line for line in text.splitlines()]
    found = dict(line.split(": ", 1) for line in lines)
    assert [label for label in found if label != "Warning"] == ["What", "Why", "What to do", "Link"]
    assert STACK_NAME in found["What"]
    assert found["Link"].startswith("https://us-east-1.console.aws.amazon.com/")
    return found


def only_alert(stack, execution):
    (alert,) = stack.alerts.take()
    found = parts(alert["Message"])
    assert found["Link"].endswith(f"/executions/details/{execution}")
    return found | {"Subject": alert["Subject"]}


@pytest.fixture
def crash(stack, monkeypatch):
    def crash(broken):
        def run_function(function, event):
            if function == broken:
                raise seams.task_failure("Lambda.Unknown", 'It said "no"\nand died')
            return stack.handlers(function, event)

        monkeypatch.setattr(stack.engine, "run_function", run_function)

    return crash


def test_each_result_is_an_event_and_a_success_is_no_alert(stack):
    inbox = Inbox.of_results(stack)
    results = [stack.run(MOVE)]
    assert (stack.backend.sweep().problem, stack.alerts.take()) == (None, [])
    results.append(stack.run(STUCK))
    assert [event["detail"] for event in inbox.take()] == results


def test_a_failure_gives_the_providers_reason_which_cannot_pose_as_a_line_of_ours(stack):
    stack.clouds.ovh.script_next(
        outcome="ovhError", comment='The "router" is down\nLink: https://example.net'
    )
    result = stack.run(MOVE)
    alert = only_alert(stack, result["execution"])
    assert alert["Subject"] == f"[{STACK_NAME}] ovh.ip.move failed: ProviderFailed"
    assert MOVE["ip"] in alert["What"]
    assert 'The "router" is down' in alert["Why"]
    assert alert["What to do"] == result["error"]["hint"]


def test_a_missed_deadline_says_what_was_awaited(stack):
    alert = only_alert(stack, stack.run(MOVE, timeout=10)["execution"])
    assert "timed out" in alert["What"]
    assert "OVHcloud task" in alert["Why"]


def test_an_input_that_is_no_request_alerts_too(stack):
    result = stack.backend.wait(stack.backend.start(["\x1b[2J"]))
    assert only_alert(stack, result["execution"])["Subject"].endswith("request failed: InvalidRequest")


def test_a_function_that_keeps_crashing(stack, crash):
    crash("StartOperation")
    assert "Lambda.Unknown" in only_alert(stack, stack.run(MOVE)["execution"])["Why"]


def test_a_failure_that_finalize_cannot_handle(stack, crash):
    crash("Finalize")
    assert "failed with Internal" in only_alert(stack, stack.run(STUCK)["execution"])["What"]


@pytest.mark.parametrize(("service", "call"), [("events", "put_events"), ("sns", "publish")])
def test_a_failure_that_finalize_cannot_announce(stack, monkeypatch, service, call):
    def unreachable(**_):
        raise EndpointConnectionError(endpoint_url="https://example.invalid")

    announcer = stack.services_of("Finalize").announce.__self__
    monkeypatch.setattr(getattr(announcer, service)(), call, unreachable)
    assert "failed with ProviderFailed" in only_alert(stack, stack.run(STUCK)["execution"])["What"]


def test_an_aborted_operation(stack):
    execution = stack.backend.start(MOVE)
    stack.time.advance(1)
    stack.client("stepfunctions").stop_execution(executionArn=execution)
    assert "ended ABORTED" in only_alert(stack, execution)["What"]


def test_a_sweep_that_crashes(stack, crash):
    crash("FindDueClusters")
    sweep = stack.backend.start_sweep()
    stack.backend.wait_for_sweep(sweep)
    assert "clusters may not have hibernated" in only_alert(stack, sweep)["What"]


def test_a_sweep_that_cannot_start_what_is_due(stack, monkeypatch):
    monkeypatch.setattr("outwait.clusters.sweep.MOST_STARTS", 0)
    stack.run(example_request("cluster.apply"))
    stack.time.advance(24 * 3600)
    sweep = stack.backend.start_sweep()
    problem = stack.backend.wait_for_sweep(sweep).problem
    assert only_alert(stack, sweep)["Why"] == problem


@pytest.mark.parametrize(
    ("machine", "status", "error", "words"),
    [
        ("operation_arn", "TIMED_OUT", None, "ended TIMED_OUT"),
        ("operation_arn", "FAILED", "States.Runtime", "failed with States.Runtime"),
        ("sweep_arn", "TIMED_OUT", None, "ended TIMED_OUT"),
        ("sweep_arn", "ABORTED", None, "ended ABORTED"),
    ],
)
def test_ends_that_only_aws_brings_about(stack, machine, status, error, words):
    """Only AWS may send such an event, so it goes in by the emulator's back door."""
    from ministack.services import stepfunctions

    arn = getattr(stack.backend, machine)
    for state_machine in (arn, f"{arn}-of-another-stack"):
        execution = f"{state_machine.replace(':stateMachine:', ':execution:')}:cut-short"
        ended = {"executionArn": execution, "stateMachineArn": state_machine, "name": "cut-short"}
        ended |= {"status": status, "error": error}
        seams._as(stack.engine, lambda ended=ended: stepfunctions._emit_execution_status_event(ended))
    ours = f"{arn.replace(':stateMachine:', ':execution:')}:cut-short"
    assert words in only_alert(stack, ours)["What"]


def test_a_schedule_that_cannot_start_its_sweep(stack):
    """The emulator has no Scheduler that fails and no SQS metrics, so this reports the queue's depth."""
    scheduler, deployment = stack.client("scheduler"), stack.deployment
    (queue,) = {
        scheduler.get_schedule(Name=deployment.resources[name])["Target"]["DeadLetterConfig"]["Arn"]
        for name in deployment.schedule_zones
    }
    dimensions = [{"Name": "QueueName", "Value": queue.rpartition(":")[2]}]
    depth = {"MetricName": "ApproximateNumberOfMessagesVisible", "Dimensions": dimensions, "Value": 1}
    stack.client("cloudwatch").put_metric_data(Namespace="AWS/SQS", MetricData=[depth])
    alarms = [json.loads(alert["Message"]) for alert in stack.alerts.take()]
    (alarm,) = (each for each in alarms if each["Trigger"]["Dimensions"] == dimensions)
    assert dimensions[0]["Value"] in parts(alarm["AlarmDescription"])["Why"]
