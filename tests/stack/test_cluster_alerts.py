"""A cluster that keeps failing is tried all day, but people hear of it only when something changes."""

from datetime import timedelta

import pytest

from tests.stack.deployed import Inbox
from tests.stack.test_alerts import parts
from tests.support.clusters import add_tier


def apply(stack, name):
    """A cluster of one machine with the same name, awake from 08:00 to 20:00 UTC."""
    tiers = [add_tier(stack.clouds.aws, name, [name])]
    cluster = {"name": name, "timezone": "UTC", "timeout": 120, "tiers": tiers}
    assert stack.run(operation="cluster.apply", cluster=cluster)["status"] == "SUCCEEDED"


def sweep_at(stack, hour, minute=0):
    """At the next such time."""
    now = stack.time.now()
    moment = now.replace(hour=hour, minute=minute, second=0, microsecond=0)
    stack.time.advance_to(moment if moment > now else moment + timedelta(days=1))
    swept = stack.backend.sweep()
    assert swept.problem is None
    return [stack.backend.wait(execution) for execution in swept.executions]


@pytest.mark.large
def test_a_failing_wake_alerts_at_first_for_a_new_error_and_on_recovery(stack):
    def tried_at(*clock):
        (result,) = sweep_at(stack, *clock)
        results.append(result)
        alerts = stack.alerts.take()
        assert all(result["execution"] in alert["Message"] for alert in alerts)
        return (result["error"] or {}).get("code"), [alert["Subject"].partition("] ")[2] for alert in alerts]

    apply(stack, "dev")
    results, events, machine = [], Inbox.of_results(stack), stack.clouds.aws.machine("dev")
    assert tried_at(20) == (None, [])

    machine.forbidden = True
    assert tried_at(8) == ("AccessDenied", ["cluster.wake failed: AccessDenied"])
    for clock in ((8, 15), (8, 30), (9, 30), (10, 30)):
        assert tried_at(*clock) == ("AccessDenied", [])

    machine.forbidden, machine.ignores_writes = False, True
    assert tried_at(11, 30) == ("TimedOut", ["cluster.wake failed: TimedOut"])
    assert tried_at(12, 30) == ("TimedOut", [])

    machine.ignores_writes = False
    error, (notice,) = tried_at(13, 30)
    assert (error, "recovered" in notice, "dev" in stack.clouds.aws.running()) == (None, True, True)
    assert tried_at(20) == (None, [])
    assert [event["detail"] for event in events.take()] == results


@pytest.mark.parametrize("key", ["definition/broken", "cluster/broken"])
@pytest.mark.parametrize(
    "attributes",
    [{"body": {"S": "{}"}}, {"version": {"N": "1"}, "body": {"M": {}}}],
    ids=["no version", "a body of another type"],
)
def test_a_damaged_item_is_named_in_an_alert_and_the_other_clusters_are_served(stack, key, attributes):
    for name in ("before", "broken", "later"):
        apply(stack, name)
    item = {"kind": {"S": key.partition("/")[0]}, "id": {"S": key}, **attributes}
    stack.client("dynamodb").put_item(TableName=stack.deployment.outputs["RecordsTableName"], Item=item)

    sweep_at(stack, 20)

    assert stack.clouds.aws.running() & {"before", "broken", "later"} == {"broken"}
    (alert,) = stack.alerts.take()
    assert key in parts(alert["Message"])["Why"]
    listed = stack.run(operation="cluster.list")
    assert {"before", "later"} <= {cluster["name"] for cluster in listed["output"]["clusters"]}
