"""EKS as others have read it. moto makes no Auto Scaling group for a node group, so the test does."""

import boto3
import pytest
from moto import mock_aws

ROLE = "arn:aws:iam::123456789012:role/eks"


@pytest.mark.large
def test_a_node_groups_night_on_moto(dev, monkeypatch):
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    with mock_aws():
        session = boto3.Session(region_name="eu-west-1")
        eks, scaling = session.client("eks"), session.client("autoscaling")
        web = {"clusterName": "dev", "nodegroupName": "web"}
        sizes = {"minSize": 2, "maxSize": 6, "desiredSize": 3}
        eks.create_cluster(name="dev", roleArn=ROLE, resourcesVpcConfig={})
        created = eks.create_nodegroup(**web, nodeRole=ROLE, subnets=["subnet-0a"], scalingConfig=sizes)
        name = created["nodegroup"]["resources"]["autoScalingGroups"][0]["name"]

        def asked_of_auto_scaling():
            config = eks.describe_nodegroup(**web)["nodegroup"]["scalingConfig"]
            limits = {"MinSize": config["minSize"], "MaxSize": config["maxSize"]}
            return {"AutoScalingGroupName": name, "DesiredCapacity": config["desiredSize"], **limits}

        def found():
            [group] = scaling.describe_auto_scaling_groups()["AutoScalingGroups"]
            return group["MinSize"], group["MaxSize"], group["DesiredCapacity"], len(group["Instances"])

        scaling.create_launch_configuration(
            LaunchConfigurationName="web", ImageId="ami-0123", InstanceType="m5.large"
        )
        scaling.create_auto_scaling_group(
            LaunchConfigurationName="web", AvailabilityZones=["eu-west-1a"], **asked_of_auto_scaling()
        )
        session.events.register(
            "after-call.eks.UpdateNodegroupConfig",
            lambda **_: scaling.update_auto_scaling_group(**asked_of_auto_scaling()),
        )
        dev.world.services.aws_session = lambda: session
        dev.world.connections["aws"]["default"] = {}
        dev.tier = {"provider": "aws", "kind": "eks", "region": "eu-west-1", "cluster": "dev"}

        dev.apply()
        assert (dev.ok("hibernate")["warnings"], found()) == ([], (0, 1, 0, 0))
        dev.ok("wake")
        assert found() == (2, 6, 3, 3)
