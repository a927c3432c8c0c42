"""Every use of ministack's private parts. tests/engine/test_seams.py fails if an upgrade moves one."""

import copy
import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from datetime import datetime
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, Protocol

import jsonata
from ministack.core import responses
from ministack.services import stepfunctions

from outwait_cli.lazy_import import lazy_import

REGION = "us-east-1"
# ministack pauses for this long before each execution.
_START_DELAY = 0.15


class Host(Protocol):
    """Runs the executions that are started inside `hosted_by`."""

    account: str
    # Status events load all of EventBridge, which only a deployed template listens to.
    emits_status_events: bool
    # It is told the subject and the text of each message that an SNS topic takes.
    on_publish: Callable[[str, str], None]

    def invoke(self, function_arn: str, event: Any) -> Any: ...
    def timestamp(self) -> datetime: ...
    def sleep(self, seconds: float) -> None: ...
    def spawn(self, work: Callable[[], None]) -> None: ...


class ApiError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def task_failure(name: str, cause: str = "") -> Exception:
    """Raised from `Host.invoke`, it fails the task with this error name."""
    failure: Exception = stepfunctions._ExecutionError(name, cause)
    return failure


def is_task_failure(error: BaseException) -> bool:
    return isinstance(error, stepfunctions._ExecutionError)


_host: ContextVar[Host] = ContextVar("host")


@contextmanager
def hosted_by(host: Host) -> Iterator[None]:
    _install()
    token = _host.set(host)
    try:
        yield
    finally:
        _host.reset(token)


def call(host: Host, action: str, parameters: dict[str, Any]) -> Any:
    """One Step Functions API call, with no socket."""
    headers = {"x-amz-target": f"AWSStepFunctions.{action}"}
    request = stepfunctions.handle_request("POST", "/", headers, json.dumps(parameters).encode(), {})
    # None of the calls that we make awaits anything, so no event loop is needed.
    try:
        _as(host, partial(request.send, None))
    except StopIteration as finished:
        status, _, body = finished.value
    reply = json.loads(body)
    if status >= 400:
        raise ApiError(reply.get("__type", ""), reply.get("message", ""))
    return reply


def executions(host: Host) -> dict[str, dict[str, Any]]:
    """The host's executions by ARN, in order of start. They are live, and cheaper than the API."""
    return dict(_as(host, lambda: list(stepfunctions._executions.items())))


def execution(host: Host, arn: str) -> dict[str, Any]:
    found: dict[str, Any] = _as(host, lambda: stepfunctions._executions[arn])
    return found


def forget(host: Host) -> None:
    """Drop the host's state machines and executions."""

    def drop() -> None:
        for table in (stepfunctions._executions, stepfunctions._state_machines):
            for arn in list(table.keys()):
                del table[arn]

    _as(host, drop)


def forget_execution(host: Host, arn: str) -> None:
    _as(host, lambda: stepfunctions._executions.pop(arn, None))


@cache
def emulator_app() -> Any:
    """All of the emulator's services, as an ASGI application."""
    _install()
    from ministack.app import app
    from ministack.services import eventbridge, sns

    eventbridge._dispatch_to_lambda = _invoke_for_rule
    sns._fanout = partial(_on_publish, sns._fanout)
    return app


def _on_publish(fan_out: Any, topic: str, id: str, text: str, subject: str, *rest: Any, **named: Any) -> None:
    _host.get().on_publish(subject, text)
    fan_out(topic, id, text, subject, *rest, **named)


def _invoke_for_rule(function_arn: str, payload: str) -> None:
    """A rule invokes its target asynchronously, so nobody hears of an error."""
    host = _host.get()

    def invoke() -> None:
        with suppress(stepfunctions._ExecutionError):
            host.invoke(function_arn, json.loads(payload))

    host.spawn(partial(_as, host, invoke))


def _as(host: Host, work: Callable[[], Any]) -> Any:
    def scoped() -> Any:
        responses.set_request_account_id(host.account)
        responses.set_request_region(REGION)
        with hosted_by(host):
            return work()

    return copy_context().run(scoped)


class _HostedThread:
    def __init__(self, target: Callable[..., None], args: tuple[Any, ...] = (), **_: Any) -> None:
        self._work = partial(target, *args)

    def start(self) -> None:
        _host.get().spawn(self._work)


def _sleep(seconds: float) -> None:
    if seconds != _START_DELAY:
        _host.get().sleep(seconds)


def _timestamp() -> str:
    return _host.get().timestamp().isoformat(timespec="milliseconds").replace("+00:00", "Z")


_emit_status_event = stepfunctions._emit_execution_status_event


def _emit_if_wanted(execution: dict[str, Any]) -> None:
    if _host.get().emits_status_events:
        _emit_status_event(execution)


_call_sdk = stepfunctions._invoke_aws_sdk_integration


def _call_sdk_in_place(resource: str, arguments: dict[str, Any]) -> Any:
    """ministack would load all of its services to describe an execution, and do that on another thread."""
    if not resource.endswith(":aws-sdk:sfn:describeExecution"):
        return _call_sdk(resource, arguments)
    try:
        described = call(_host.get(), "DescribeExecution", {"executionArn": arguments["ExecutionArn"]})
    except ApiError as error:
        raise task_failure(f"Sfn.{error.code}Exception", str(error)) from None
    if described["status"] != "SUCCEEDED":
        # ministack repeats a failed execution's cause as its output, which AWS does not.
        del described["output"]
    return {name[0].upper() + name[1:]: value for name, value in described.items() if value is not None}


@cache
def _parsed(expression: str) -> Any:
    # jsonata keeps the parsed object as its thread's working state, so other threads get a copy.
    return copy.copy(jsonata.Jsonata(expression))


# This parses each expression once, and drops a time limit that a busy machine could trip.
_caching_jsonata = SimpleNamespace(
    Jsonata=SimpleNamespace(jsonata=lambda expression, **_: _parsed(expression)), utils=jsonata.utils
)


REPLACEMENTS: dict[str, Any] = {
    "_call_lambda": lambda arn, event: _host.get().invoke(arn, event),
    "_scaled_sleep": _sleep,
    "now_iso": _timestamp,
    "time": SimpleNamespace(**{**vars(time), "sleep": _sleep}),
    "threading": SimpleNamespace(**{**vars(threading), "Thread": _HostedThread}),
    # A task's TimeoutSeconds would be counted in real time, on a thread that can't be stopped.
    "_invoke_resource_with_timeout": lambda resource, data, _: stepfunctions._invoke_resource(resource, data),
    "_invoke_aws_sdk_integration": _call_sdk_in_place,
    "_emit_execution_status_event": _emit_if_wanted,
    "jsonata": _caching_jsonata,
}


@cache
def _install() -> None:
    for name, replacement in REPLACEMENTS.items():
        # This raises if an upgrade has removed the name, which setattr alone would not.
        getattr(stepfunctions, name)
        setattr(stepfunctions, name, replacement)
    # The real check imports the whole emulator, only to find that it is set to accept every role.
    vars(lazy_import("ministack.core.iam_evaluator"))["validate_role_arn"] = lambda role_arn: None
    # Unless the root logger has a handler, importing ministack's application sends all logging to stderr.
    logging.getLogger().addHandler(logging.NullHandler())
