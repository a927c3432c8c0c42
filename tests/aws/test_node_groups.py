"""EKS managed node groups, judged by the instances of their Auto Scaling groups."""

import json

import httpx
import pytest

from outwait_sandbox.clouds.aws.groups_state import WarmPool
from outwait_sandbox.clouds.faults import Fault
from tests.kinds.shop import debt_keys
from tests.support.clusters import warned
from tests.support.one_tier import OneTier, code, stragglers

large = pytest.mark.large

WEB = "dev/web"
UPDATE = "UpdateNodegroupConfig"
NO_CAPACITY = "We currently do not have sufficient m6i.large capacity."


class EksTier(OneTier):
    def __init__(self, world):
        super().__init__(world, "aws")
        self.tier = {"provider": "aws", "kind": "eks", "region": "eu-west-1", "cluster": "dev"}

    def add(self, name="web", sizes=(2, 6, 3), **fields):
        group = self.cloud.add_node_group("dev", name, sizes, **fields)
        return group, self.cloud.nodes_of(group.key)

    def sleep(self):
        self.apply()
        return self.ok("hibernate")

    def resizes(self):
        return [effect.detail for effect in self.cloud.effects if effect.resource == WEB]

    def sent(self):
        return [json.loads(call.request.content) for call in self.calls(UPDATE)]


@pytest.fixture
def eks(world):
    return EksTier(world)


@pytest.mark.parametrize("shows_updating", [True, pytest.param(False, marks=large)])
def test_a_night_sends_all_three_sizes_and_waits_for_the_instances(eks, shows_updating):
    group, nodes = eks.add(sizes=(0, 6, 3), shows_updating=shows_updating)
    eks.cloud.state.eks_update_seconds = 30
    assert "terminates its nodes" in json.dumps(eks.apply())
    assert (eks.ok("hibernate")["warnings"], nodes.sizes, nodes.instances) == ([], (0, 1, 0), [])
    eks.ok("wake")
    assert (group.sizes, nodes.in_service) == ((0, 6, 3), 3)
    assert [each["scalingConfig"] for each in eks.sent()] == [
        {"minSize": 0, "maxSize": 1, "desiredSize": 0},
        {"minSize": 0, "maxSize": 6, "desiredSize": 3},
    ]
    assert eks.calls("UpdateAutoScalingGroup") == []


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"cluster": "arn:aws:eks:eu-west-1:123456789012:cluster/dev"}, "not its ARN"),
        ({"names": []}, "names"),
    ],
)
def test_a_bad_selector_is_refused_before_any_call(eks, fields, said):
    result = eks.apply(**fields)
    assert (code(result), said in result["error"]["message"], eks.cloud.calls) == ("InvalidRequest", True, [])


@large
def test_a_mistyped_cluster_is_not_found(eks):
    eks.add()
    assert "No cluster found for name: deb" in warned(eks.apply(cluster="deb"))
    assert code(eks.run("hibernate")) == "NotFound"


@large
@pytest.mark.parametrize("sizes", [(0, 1, 1), (1, 1, 1), (0, 5, 0)])
def test_sizes_that_resemble_sleep_come_back_exactly(eks, sizes):
    group, nodes = eks.add(sizes=sizes)
    eks.sleep()
    assert (nodes.sizes, nodes.instances) == ((0, 1, 0), [])
    eks.ok("wake")
    assert (group.sizes, nodes.sizes, nodes.in_service) == (sizes, sizes, sizes[2])


@large
def test_every_page_is_read_and_every_write_has_a_token_of_its_own(eks):
    eks.cloud.state.page_size = 2
    groups = [eks.add(name)[1] for name in ("a", "b", "web")]
    eks.sleep()
    assert [nodes.instances for nodes in groups] == [[], [], []]
    assert len({call.at for call in eks.calls(UPDATE)}) == 1
    eks.ok("wake")
    eks.ok("hibernate")
    tokens = {each["clientRequestToken"] for each in eks.sent()}
    assert (len(tokens), all(33 <= len(token) <= 126 for token in tokens)) == (9, True)


@large
@pytest.mark.parametrize("remembers_tokens", [True, False])
def test_an_unanswered_write_is_repeated_under_its_token(eks, remembers_tokens):
    group, nodes = eks.add(remembers_tokens=remembers_tokens)
    eks.apply()
    eks.cloud.keep_history()
    eks.cloud.state.eks_update_seconds = 30
    eks.cloud.inject(Fault("lose_reply", UPDATE), Fault("stale", "DescribeNodegroup", times=99, seconds=20))
    eks.ok("hibernate")
    tokens = [each["clientRequestToken"] for each in eks.sent()]
    assert (len(tokens) > 1, len(set(tokens)), eks.resizes()) == (True, 1, ["0/1/0"])
    eks.ok("wake")
    assert (group.sizes, nodes.in_service) == ((2, 6, 3), 3)


@large
def test_an_update_that_may_pass_is_sent_again_under_a_new_token(eks):
    group, nodes = eks.add()
    eks.sleep()
    group.failures = (("ClusterUnreachable", "Try again."),)
    eks.ok("wake")
    assert (len({each["clientRequestToken"] for each in eks.sent()}), nodes.in_service) == (3, 3)


@large
def test_an_update_that_fails_for_good_is_quoted_and_the_group_stays_owed(eks):
    group, _ = eks.add()
    eks.sleep()
    group.failures = (("SubnetNotFound", "subnet-0a is gone"),)
    result = eks.run("wake")
    assert (code(result), result["output"]["owed"]) == ("ProviderFailed", 1)
    assert "SubnetNotFound: subnet-0a is gone" in result["error"]["message"]


@large
def test_a_rejected_sleep_fails_with_the_reason(eks):
    eks.add()
    eks.apply()
    headers = {"x-amzn-ErrorType": "InvalidParameterException"}
    eks.cloud.inject(Fault("answer", UPDATE, status=400, body={"message": "No such size"}, headers=headers))
    result = eks.run("hibernate")
    assert (code(result), "No such size" in result["error"]["message"]) == ("ProviderFailed", True)


@large
def test_nothing_is_saved_or_sent_during_a_version_update(eks):
    group, nodes = eks.add()
    eks.apply()
    eks.cloud.upgrade_node_group(WEB, seconds=200)
    result = eks.run("hibernate", timeout="1m")
    assert stragglers(result)["web"]["reason"] == "EKS is updating it"
    assert (nodes.desired, eks.sent(), debt_keys(eks.world)) == (9, [], [])
    eks.ok("hibernate")
    eks.ok("wake")
    assert group.sizes == (2, 6, 3)


@large
def test_a_version_update_at_night_is_not_taken_for_a_wake(eks):
    group, nodes = eks.add(sizes=(0, 3, 2))
    eks.sleep()
    eks.cloud.upgrade_node_group(WEB, seconds=200)
    eks.ok("wake")
    assert (group.sizes, nodes.in_service, len(eks.sent())) == ((0, 3, 2), 2, 2)


@large
def test_sizes_read_as_a_version_update_begins_are_not_kept(eks):
    group, _ = eks.add()
    eks.apply()
    eks.cloud.keep_history()
    eks.cloud.upgrade_node_group(WEB, seconds=100)
    eks.cloud.inject(Fault("stale", "DescribeNodegroup", times=99, seconds=3))
    eks.ok("hibernate")
    assert eks.calls(UPDATE)[0].response.status_code == 409
    eks.ok("wake")
    assert group.sizes == (2, 6, 3)


@large
def test_a_failed_launch_is_quoted_and_the_degraded_group_sleeps_and_wakes_next_day(eks):
    group, nodes = eks.add()
    eks.sleep()
    nodes.launch_failure = NO_CAPACITY
    assert stragglers(eks.run("wake", timeout="2m"))["web"]["reason"] == NO_CAPACITY
    eks.ok("hibernate")
    assert (group.shown_status, nodes.sizes) == ("DEGRADED", (0, 1, 0))
    nodes.launch_failure = None
    eks.ok("wake")
    assert (group.shown_status, nodes.in_service) == ("ACTIVE", 3)


@large
def test_a_health_issue_is_the_reason_where_no_activity_gives_one(eks):
    _, nodes = eks.add()
    eks.sleep()
    nodes.launch_failure, eks.cloud.state.denied = NO_CAPACITY, {"DescribeScalingActivities"}
    web = stragglers(eks.run("wake", timeout="2m"))["web"]
    assert web["status"] == "DEGRADED, 0 of 3 in service"
    assert web["reason"] == f"AsgInstanceLaunchFailures: {NO_CAPACITY}"


@large
@pytest.mark.parametrize(("set_to", "restored"), [((2, 6, 5), (2, 6, 5)), ((0, 0, 0), (2, 6, 2))])
def test_the_desired_size_is_auto_scalings_within_the_node_groups_limits(eks, set_to, restored):
    group, nodes = eks.add()
    eks.cloud.resize_group(nodes.name, *set_to)
    eks.sleep()
    eks.ok("wake")
    assert (group.sizes, nodes.in_service) == (restored, restored[2])


@large
def test_a_wake_does_not_fight_cluster_autoscaler(eks):
    _, nodes = eks.add()
    eks.sleep()
    nodes.policy_desired = 2
    eks.ok("wake")
    assert (nodes.in_service, eks.resizes()) == (2, ["0/1/0", "2/6/3"])


@large
@pytest.mark.parametrize(("seconds", "error"), [(1, "TimedOut"), (40, "Conflict")])
def test_a_group_that_cluster_autoscaler_refills_is_not_called_asleep(eks, seconds, error):
    group, nodes = eks.add()
    nodes.policy_desired, nodes.policy_seconds = 1, seconds
    eks.apply()
    result = eks.run("hibernate", timeout="6m")
    assert (code(result), "Cluster Autoscaler" in result["error"]["message"]) == (error, True)
    nodes.policy_desired = None
    eks.ok("hibernate")
    assert nodes.instances == []
    eks.ok("wake")
    assert group.sizes == (2, 6, 3)


@large
def test_the_default_timeout_outlasts_the_longest_drain(eks):
    _, nodes = eks.add()
    nodes.terminate_hook_seconds = 900
    eks.apply()
    assert stragglers(eks.run("hibernate", timeout="30s"))["web"]["reason"] == "its nodes are draining"
    eks.ok("hibernate")
    assert nodes.instances == []


@large
@pytest.mark.parametrize(
    ("of_group", "of_nodes", "said"),
    [
        ({}, {"suspended": ("Terminate",)}, "Terminate process suspended"),
        ({}, {"warm_pool": WarmPool("Running")}, "would keep 1 running"),
        ({"status": "CREATE_FAILED", "issues": {"NodeCreationFailure": "No join"}}, {}, "No join (replace"),
    ],
)
def test_a_group_that_cannot_sleep_is_reported_before_any_is_scaled(eks, of_group, of_nodes, said):
    _, plain = eks.add("plain")
    _, nodes = eks.add(**of_group)
    for name, value in of_nodes.items():
        setattr(nodes, name, value)
    assert said in warned(eks.apply())
    assert (code(eks.run("hibernate")), eks.sent()) == ("Conflict", [])
    eks.apply(exclude=["web"])
    eks.ok("hibernate")
    assert (plain.instances, eks.resizes()) == ([], [])


@large
def test_a_group_in_deletion_is_no_member_and_one_in_creation_is_waited_for(eks):
    eks.add("old", status="DELETING")
    group, nodes = eks.add(status="CREATING")
    nodes.operator = "eks.amazonaws.com"
    eks.apply()
    assert (list(stragglers(eks.run("hibernate", timeout="30s"))), eks.sent()) == (["web"], [])
    group.status = "ACTIVE"
    eks.ok("hibernate")
    assert nodes.instances == []


@large
def test_an_auto_scaling_group_that_is_not_listed_is_never_an_empty_one(eks):
    _, nodes = eks.add(sizes=(0, 1, 0))
    eks.cloud.delete_group(nodes.name)
    eks.apply()
    assert "does not list" in stragglers(eks.run("hibernate", timeout="30s"))["web"]["reason"]


@large
def test_what_is_not_covered_is_said_at_apply_and_at_each_hibernate(eks):
    eks.cloud.add_eks_cluster("dev", auto_mode=("general-purpose",), fargate_profiles=("jobs",))
    eks.add()
    ours, other = (
        eks.cloud.add_machine(
            name, labels={"karpenter.sh/nodepool": "a", f"kubernetes.io/cluster/{name}": "owned"}
        )
        for name in ("dev", "prod")
    )
    for said in map(warned, (eks.apply(), eks.ok("hibernate"), eks.ok("hibernate"))):
        for words in ("uses Karpenter", ours.id, "uses Auto Mode", "general-purpose", "uses Fargate", "jobs"):
            assert words in said
        assert other.id not in said


@large
def test_a_check_that_only_warns_holds_up_no_night(eks):
    _, nodes = eks.add()
    eks.cloud.state.denied = {"DescribeInstances", "DescribeCluster", "ListFargateProfiles"}
    assert warned(eks.sleep()).count("Could not tell whether") == 3
    eks.ok("wake")
    assert nodes.in_service == 3


@large
@pytest.mark.parametrize("action", ["ListNodegroups", "DescribeNodegroup", "DescribeAutoScalingGroups"])
def test_a_denial_names_the_stacks_parameter(eks, action):
    eks.add()
    eks.apply()
    eks.cloud.state.denied = {action}
    error = eks.run("hibernate")["error"]
    assert (error["code"], "EksEnabled=true" in error["hint"]) == ("AccessDenied", True)


@large
def test_a_clusters_activation_code_is_kept_nowhere(eks, capsys, caplog):
    eks.add()
    cluster = {"computeConfig": {"enabled": True}, "connectorConfig": {"activationCode": "canary-7f3a"}}
    eks.cloud.inject(Fault("answer", "DescribeCluster", times=99, status=200, body={"cluster": cluster}))
    results = [eks.apply(), eks.ok("hibernate")]
    records = [
        each.body for prefix in ("cluster/", "definition/", "debt-") for each in eks.world.store.scan(prefix)
    ]
    assert "uses Auto Mode" in warned(results[1])
    assert "canary-7f3a" not in repr((results, records, capsys.readouterr(), caplog.text))


@large
def test_the_other_kinds_point_to_this_one(eks, dev):
    _, nodes = eks.add()
    dev.add("node", scaling_group=nodes.name, labels={"env": "dev", "eks:nodegroup-name": "web"})
    assert (
        "node group web, which would replace it (select the node group instead, with `kind: eks`"
        in warned(dev.apply())
    )
    assert "`kind: eks`" in warned(dev.apply(kind="asg", tags={"eks:cluster-name": "dev"}))


@large
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("scalingConfig", None),
        ("scalingConfig", 7),
        ("minSize", "many"),
        ("maxSize", []),
        ("nodegroupArn", 7),
    ],
)
def test_an_odd_reply_is_read_again_and_never_saved(eks, monkeypatch, field, value):
    group, _ = eks.add()
    eks.apply()
    route, spoilt = eks.cloud.route, []

    def spoil_once(request):
        response = route(request)
        if "DescribeNodegroup" not in str(request.url) or spoilt:
            return response
        spoilt.append(request)
        body = response.json(
            object_hook=lambda fields: fields | {field: value} if field in fields else fields
        )
        return httpx.Response(200, json=body)

    monkeypatch.setattr(eks.cloud, "route", spoil_once)
    eks.ok("hibernate")
    eks.ok("wake")
    assert (len(spoilt), group.sizes) == (1, (2, 6, 3))
