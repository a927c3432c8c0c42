"""Databases that cannot stop, are busy or broken, or do not start, and an API that refuses."""

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.support.clusters import warned
from tests.support.one_tier import code, stragglers

large = pytest.mark.large

KEY_LOST = "inaccessible-encryption-credentials-recoverable"
SERVING = [
    "backing-up",
    "storage-optimization",
    "storage-initialization",
    "storage-config-upgrade",
    "configuring-enhanced-monitoring",
    "configuring-iam-database-auth",
    "configuring-log-exports",
]
BUSY = ["starting", "creating", "modifying", "rebooting", "upgrading", "failing-over", "not-invented-yet"]
BROKEN = [
    "failed",
    "storage-full",
    "insufficient-capacity",
    "restore-error",
    *(f"incompatible-{what}" for what in ("create", "network", "option-group", "parameters", "restore")),
    "inaccessible-encryption-credentials",
    "cloning-failed",
    "migration-failed",
]
INSTANCES_THAT_CANNOT_STOP = [
    ({"described": {"ReadReplicaDBInstanceIdentifiers": ["copy"]}}, "is replicated to copy"),
    ({"described": {"ReadReplicaDBClusterIdentifiers": ["copy"]}}, "(promote or delete each replica)"),
    ({"described": {"ReadReplicaSourceDBInstanceIdentifier": "main"}}, "is a read replica of main"),
    ({"described": {"ReadReplicaSourceDBClusterIdentifier": "main"}}, "is a read replica of main"),
    ({"engine": "sqlserver-se", "described": {"MultiAZ": True}}, "(make it Single-AZ)"),
    ({"engine": "custom-oracle-ee"}, "RDS Custom"),
    ({"status": KEY_LOST}, "start it within seven days"),
]
CLUSTERS_THAT_CANNOT_STOP = [
    ({"EngineMode": "serverless"}, "Serverless v1"),
    ({"DBClusterInstanceClass": "db.m6gd.large"}, "Multi-AZ DB cluster"),
    ({"ReplicationSourceIdentifier": "main"}, "is a replica of main"),
    ({"ReadReplicaIdentifiers": ["copy"]}, "is replicated to copy"),
    ({"GlobalClusterIdentifier": "earth"}, "shares the global database earth"),
]


def assert_refused_before_any_stop(rds, said):
    rds.add("plain")
    assert said in warned(rds.apply())
    error = rds.run("hibernate")["error"]
    assert (error["code"], said in error["message"], rds.sent()) == ("Conflict", True, [])


def test_a_database_with_a_replica_blocks_a_hibernate_until_it_is_left_out(rds):
    rds.add(described={"ReadReplicaDBInstanceIdentifiers": ["copy"]})
    assert_refused_before_any_stop(rds, "orders is replicated to copy")
    rds.apply(exclude=["orders"])
    rds.ok("hibernate")
    assert rds.statuses() == {"orders": "available", "plain": "stopped"}


@large
@pytest.mark.parametrize(("fields", "said"), INSTANCES_THAT_CANNOT_STOP)
def test_an_instance_that_cannot_stop_is_named_with_the_fix(rds, fields, said):
    rds.add(**fields)
    assert_refused_before_any_stop(rds, said)


@large
@pytest.mark.parametrize(("described", "said"), CLUSTERS_THAT_CANNOT_STOP)
def test_a_cluster_that_cannot_stop_is_named_with_the_fix(rds, described, said):
    rds.cloud.state.rds.global_databases["earth"] = ["one", "another"]
    rds.add_cluster(described=described)
    assert_refused_before_any_stop(rds, said)


@large
def test_what_only_resembles_those_is_stopped(rds):
    rds.cloud.state.rds.global_databases["earth"] = ["only"]
    rds.add("multi-az", described={"MultiAZ": True})
    rds.add("single-az", engine="sqlserver-se")
    rds.add_cluster("v2", described={"ServerlessV2ScalingConfiguration": {"MinCapacity": 0.5}})
    rds.add_cluster("alone", described={"GlobalClusterIdentifier": "earth"})
    rds.fall_asleep()
    assert set(rds.statuses().values()) == {"stopped"}

    # Without the right to look, the next hibernate is refused, but the wake is not.
    rds.cloud.state.denied = {"DescribeGlobalClusters"}
    rds.ok("wake")
    assert "allow rds:DescribeGlobalClusters" in rds.run("hibernate")["error"]["message"]
    assert set(rds.statuses().values()) == {"available"}


@large
def test_a_busy_database_is_waited_for_then_stopped_while_the_others_go_ahead(rds):
    rds.add("plain")
    for status in (*SERVING, *BUSY):
        rds.add(status)
        rds.cloud.hold_database(status, status, 100)
    for status in ("backing-up", "deleting"):
        rds.add_cluster(f"with-one-{status}")
        rds.cloud.hold_database(f"with-one-{status}-2", status, 100)
    rds.fall_asleep()
    assert (set(rds.statuses().values()), rds.cloud.effects[0].resource) == ({"stopped"}, "plain")
    assert len(rds.sent()) == len(rds.cloud.effects) == len(SERVING + BUSY) + 3


@large
def test_a_wake_takes_a_serving_status_as_awake_and_waits_out_any_other(rds):
    for status in (*SERVING, *BUSY):
        rds.add(status)
    rds.fall_asleep()
    rds.world.time.advance(120)
    execution = rds.world.start(operation="cluster.wake", name="dev", timeout="3m")
    rds.world.time.advance(5)
    for status in (*SERVING, *BUSY):
        rds.cloud.hold_database(status, status)
    result = rds.world.wait(execution)
    assert (code(result), set(stragglers(result))) == ("TimedOut", set(BUSY))
    assert (result["output"]["owed"], rds.sent().count("StartDBInstance")) == (len(BUSY), len(SERVING + BUSY))


@large
def test_a_broken_database_is_reported_without_waiting_for_the_deadline(rds):
    rds.add("plain")
    for status in BROKEN:
        rds.add(status, status=status)
    rds.apply()
    result = rds.run("hibernate")
    assert (code(result), result["elapsed_seconds"] < 120) == ("ProviderFailed", True)
    assert all(f"in the state {status}; " in stragglers(result)[status]["reason"] for status in BROKEN)
    assert (rds.statuses()["plain"], rds.sent()) == ("stopped", ["StopDBInstance"])


@large
def test_an_instance_that_breaks_as_its_cluster_starts_fails_the_wake_by_name(rds):
    rds.add_cluster()
    rds.fall_asleep()
    execution = rds.world.start(operation="cluster.wake", name="dev")
    rds.world.time.advance(5)
    rds.cloud.hold_database("aurora-2", "incompatible-parameters")
    result = rds.world.wait(execution)
    assert (code(result), result["output"]["owed"]) == ("ProviderFailed", 1)
    assert "its instance aurora-2 is in the state incompatible-parameters" in result["error"]["message"]


@large
@pytest.mark.parametrize("status", ["deleting", "delete-precheck"])
def test_a_database_that_is_going_away_is_no_member(rds, status):
    rds.add("plain")
    rds.add(status=status)
    assert (rds.fall_asleep()["output"]["machines"]["total"], rds.sent()) == (1, ["StopDBInstance"])


@large
def test_a_database_that_lost_its_key_in_the_night_is_started_once_the_key_is_back(rds):
    orders = rds.add()
    rds.fall_asleep()
    orders.status, orders.refusals = KEY_LOST, ("KMSKeyNotAccessibleFault",)
    assert "KMSKeyNotAccessibleFault" in rds.run("wake")["error"]["message"]
    rds.ok("wake")
    assert rds.statuses() == {"orders": "available"}


@large
@pytest.mark.parametrize("add", ["add", "add_cluster"])
def test_a_state_error_because_somebody_else_was_first_is_no_failure(rds, add, monkeypatch):
    getattr(rds, add)("orders")
    route = rds.cloud.route

    def just_after_somebody_else(request):
        action = request.url.params["Action"].partition("DB")[0].lower()
        if action in ("stop", "start"):
            rds.cloud.switch_database("orders", action)
        return route(request)

    rds.fall_asleep()
    monkeypatch.setattr(rds.cloud, "route", just_after_somebody_else)
    rds.ok("wake")
    assert set(rds.statuses().values()) == {"available"}
    # The stop was not ours, so no wake is owed.
    assert rds.ok("hibernate")["output"]["owed"] == 0
    assert (set(rds.statuses().values()), len(rds.sent()), len(rds.cloud.effects)) == ({"stopped"}, 3, 1)


@large
def test_a_refusal_that_no_description_foretells_is_quoted_at_the_deadline(rds):
    rds.add_cluster(refusals=["InvalidDBClusterStateFault"] * 20)
    rds.apply()
    result = rds.run("hibernate", timeout="1m")
    assert (code(result), result["output"]["owed"]) == ("TimedOut", 0)
    assert "InvalidDBClusterStateFault: Cannot stop aurora now." in result["error"]["message"]


@large
@pytest.mark.parametrize("refusal", ["InsufficientDBInstanceCapacity", "Throttling", "DBInstanceNotFound"])
def test_a_start_is_sent_again_after_a_passing_refusal(rds, refusal):
    orders = rds.add()
    rds.fall_asleep()
    orders.refusals = (refusal, refusal)
    rds.ok("wake")
    assert (rds.statuses(), rds.sent().count("StartDBInstance")) == ({"orders": "available"}, 3)


@large
@pytest.mark.parametrize(
    "refusal", ["KMSKeyNotAccessibleFault", "InvalidVPCNetworkStateFault", "InvalidSubnet"]
)
def test_a_database_that_refuses_to_start_is_named_while_the_others_wake(rds, refusal):
    orders, _ = rds.add(), rds.add("plain")
    rds.fall_asleep()
    orders.refusals = (refusal,)
    result = rds.run("wake")
    assert (code(result), refusal in stragglers(result)["orders"]["reason"]) == ("ProviderFailed", True)
    assert (rds.statuses(), result["output"]["owed"]) == ({"orders": "stopped", "plain": "available"}, 1)


@pytest.mark.parametrize("add", ["add", pytest.param("add_cluster", marks=large)])
def test_a_start_that_falls_back_quotes_its_own_event_and_no_earlier_one(rds, add):
    orders = getattr(rds, add)("orders", start_failure=("failure", "The subnet is full."))
    rds.fall_asleep()
    error = rds.run("wake")["error"]
    assert (error["code"], "RDS says: The subnet is full." in error["message"]) == ("ProviderFailed", True)
    orders.start_failure = ("failure", "The key is disabled.")
    rds.world.time.advance(60)
    result = rds.run("wake")
    assert stragglers(result)["orders"]["reason"].endswith("RDS says: The key is disabled.")
    assert (result["output"]["owed"], rds.writes("start")) == (1, {"orders": 2})


@large
@pytest.mark.parametrize(
    ("event", "denied", "said"),
    [
        (("failure", "Insufficient instance capacity."), set(), "Insufficient instance capacity."),
        (("notification", "DB instance stopped"), set(), "RDS says: DB instance stopped"),
        (("failure", "Unread."), {"DescribeEvents"}, None),
    ],
    ids=["no capacity", "no failure event", "events denied"],
)
def test_a_start_that_falls_back_for_no_lasting_reason_is_sent_again(rds, event, denied, said):
    orders = rds.add(start_failure=event)
    rds.fall_asleep()
    rds.cloud.state.denied = denied
    result = rds.run("wake", timeout="5m")
    assert (code(result), rds.writes("start")["orders"] > 1) == ("TimedOut", True)
    assert said is None or said in result["error"]["message"]
    orders.start_failure = None
    rds.ok("wake")
    assert rds.statuses() == {"orders": "available"}


@large
@pytest.mark.parametrize("action", ["DescribeDBClusters", "DescribeDBInstances"])
def test_half_a_list_is_no_list(rds, action):
    rds.add_cluster()
    rds.fall_asleep()
    rds.cloud.inject(Fault("answer", action, times=1000, status=503, body=""))
    assert (code(rds.run("wake", timeout="5s")), rds.writes("start")) == ("TimedOut", {})
    rds.cloud.faults.clear()
    rds.cloud.state.denied = {action}
    error = rds.run("wake")["error"]
    assert (error["code"], "RdsEnabled=true" in error["hint"]) == ("AccessDenied", True)


@large
def test_a_wake_that_finds_no_capacity_says_so_at_its_deadline(rds):
    orders = rds.add()
    rds.fall_asleep()
    orders.refusals = ("InsufficientDBInstanceCapacity",) * 20
    result = rds.run("wake", timeout="2m")
    assert (code(result), result["output"]["owed"]) == ("TimedOut", 1)
    assert "orders failed: RDS answered InsufficientDBInstanceCapacity" in result["error"]["message"]
