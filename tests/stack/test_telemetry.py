import json

from outwait_cli.documents.reference import example_request
from outwait_sandbox.sandbox import STACK_NAME

MOVE = example_request("ovh.ip.move")


def written(stack):
    """Log records, and metrics in CloudWatch's embedded format."""
    lines = [json.loads(line) for line in stack.logs.getvalue().splitlines()]
    return [line for line in lines if "_aws" not in line], [line for line in lines if "_aws" in line]


def test_every_log_line_names_its_execution_operation_and_resource(stack):
    result = stack.run(MOVE, ip="203.0.113.9")
    records, _ = written(stack)
    for record in records:
        assert record["service"] == STACK_NAME
        assert all(record[key] == result[key] for key in ("execution", "operation", "resource"))
    write, *waits, end = records
    assert (write["message"].split()[0], {wait["message"].split()[0] for wait in waits}) == (
        "Move",
        {"Waiting"},
    )
    assert (end["message"], end["level"], end["error"]) == ("Finished", "ERROR", result["error"])


def test_an_idle_stack_is_billed_for_no_metric(stack):
    stack.backend.sweep()
    records, metrics = written(stack)
    assert ([record["message"] for record in records], metrics) == (["Swept"], [])


def test_there_are_four_metrics_and_the_dashboard_shows_them(stack):
    stack.run(MOVE, ip="192.0.2.200")
    stack.run(example_request("cluster.apply"))
    slept = stack.run(example_request("cluster.hibernate"), until="2h")
    stack.backend.sweep()
    _, metrics = written(stack)
    assert (metrics[-2]["DurationSeconds"], metrics[-1]["MachinesAsleep"]) == (
        [slept["elapsed_seconds"]],
        [6],
    )
    billed = {
        (group["Namespace"], metric["Name"], *(part for name in names for part in (name, line[name])))
        for line in metrics
        for group in line["_aws"]["CloudWatchMetrics"]
        for metric in group["Metrics"]
        for names in group["Dimensions"]
    }
    dashboard = stack.client("cloudwatch").get_dashboard(
        DashboardName=stack.deployment.resources["Dashboard"]
    )
    widgets = json.loads(dashboard["DashboardBody"])["widgets"]
    shown = {tuple(row[:4]) for widget in widgets for row in widget["properties"].get("metrics", ())}
    assert (billed, len(billed)) == (shown, 4)
