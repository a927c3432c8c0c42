"""Starting executions and following them to their results, in the order in which they were asked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice

from typer import Exit

from outwait.errors import OutwaitError
from outwait.result import Result
from outwait_cli import terminal
from outwait_cli.backends.backend import Backend, Json
from outwait_cli.rendering.progress import ProgressView
from outwait_cli.rendering.results import show_result
from outwait_cli.running.mode import Mode

# Results are printed in order, so polling later executions would only use up the API's rate limit.
_WATCHED_AT_ONCE = 10
_NAMING_FIELDS = ("ip", "name", "listener_id", "instance_id", "loadbalancer_id", "vpc_id", "cloud_name")


def run_and_report(mode: Mode, requests: Sequence[Json]) -> None:
    with mode.open() as backend:
        results = report(mode, run_all(mode, backend, requests))
    exit_unless_succeeded(results)


def run_all(mode: Mode, backend: Backend, requests: Sequence[Json]) -> Iterator[Result]:
    """Runs them side by side."""
    labels: dict[str, str] = {}
    with _reporting_interruption(mode, labels):
        for request in requests:
            labels[backend.start(request)] = _label(request)
    return follow(mode, backend, labels)


def follow(mode: Mode, backend: Backend, labels: Mapping[str, str]) -> Iterator[Result]:
    """The results of executions, given by ARN with what to call each."""
    unreported = dict(labels)
    ended: dict[str, Result] = {}
    with _reporting_interruption(mode, unreported), ProgressView(backend, len(labels)) as view:
        for execution in labels:
            while execution not in ended:
                watched = list(islice((arn for arn in unreported if arn not in ended), _WATCHED_AT_ONCE))
                ended |= {arn: result for arn in watched if (result := backend.result(arn))}
                if execution not in ended:
                    view.show({arn: labels[arn] for arn in watched if arn not in ended}, len(ended))
                    backend.pause()
            view.clear()
            del unreported[execution]
            yield ended[execution]


def report(mode: Mode, results: Iterable[Result]) -> list[Result]:
    """Prints each result as it comes."""
    reported = []
    for result in results:
        if mode.as_json:
            terminal.write_json(result)
        else:
            show_result(result)
        reported.append(result)
    return reported


def succeeded(results: Iterable[Result]) -> bool:
    return all(result["status"] == "SUCCEEDED" for result in results)


def exit_unless_succeeded(results: Iterable[Result]) -> None:
    if not succeeded(results):
        raise Exit(1)


def name_of(execution: str) -> str:
    return execution.rpartition(":")[2]


@contextmanager
def _reporting_interruption(mode: Mode, started: Mapping[str, str]) -> Iterator[None]:
    """On Ctrl-C or an error, say how to follow the executions that a stack goes on running.

    Exit status 2 means that nothing ran, so once anything has started, an error exits with 1.
    """
    try:
        yield
    except (KeyboardInterrupt, OutwaitError) as interruption:
        if isinstance(interruption, OutwaitError) and started:
            terminal.complain(interruption)
        if started and (stack := mode.stack_name()):
            terminal.note("Detached. What was started goes on in the stack; follow it with:")
            for execution in started:
                command = f"  outwait executions {name_of(execution)} --stack {stack}"
                terminal.write_plain(command)
        if isinstance(interruption, OutwaitError) and started:
            raise Exit(1) from None
        raise


def _label(request: Json) -> str:
    fields = request.get("cluster") or request
    subject = next((fields[name] for name in _NAMING_FIELDS if fields.get(name)), "")
    return f"{request['operation']} {subject}".strip()
