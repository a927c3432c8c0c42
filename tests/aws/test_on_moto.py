"""EC2 as others have read it. Faults go in front, since moto applies part of a failing call."""

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from moto import mock_aws

from tests.support.one_tier import code


class FaultLayer:
    """Refuses a whole call, without saying for whom, if it names an instance in `refused`."""

    def __init__(self):
        self.refused = {}

    def __call__(self, params, **_):
        for instance_id, (status, error) in self.refused.items():
            if instance_id in params["body"].values():
                reply = {"Error": {"Code": error}, "ResponseMetadata": {"HTTPStatusCode": status}}
                return AWSResponse("", status, {}, None), reply
        return None


@pytest.mark.large
def test_a_night_on_moto(dev, monkeypatch):
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    with mock_aws():
        session, faults = boto3.Session(region_name="eu-west-1"), FaultLayer()
        for action in ("StopInstances", "StartInstances"):
            session.events.register(f"before-call.ec2.{action}", faults)
        dev.world.services.aws_session = lambda: session
        dev.world.connections["aws"]["default"] = {"role_arn": "arn:aws:iam::123456789012:role/outwait"}
        ec2 = session.client("ec2")

        def launch(count, env, machine_type="m5.large"):
            tags = [{"ResourceType": "instance", "Tags": [{"Key": "env", "Value": env}]}]
            launched = ec2.run_instances(
                ImageId="ami-0123",
                InstanceType=machine_type,
                MinCount=count,
                MaxCount=count,
                TagSpecifications=tags,
            )
            return [instance["InstanceId"] for instance in launched["Instances"]]

        def running():
            found = ec2.describe_instances(Filters=[{"Name": "instance-state-name", "Values": ["running"]}])
            return {each["InstanceId"] for group in found["Reservations"] for each in group["Instances"]}

        members, [outsider], [scratch] = launch(5, "dev*"), launch(1, "dev2"), launch(1, "dev*", "m5d.large")
        dev.apply(tags={"env": "dev*"})
        assert f"{scratch} has an instance store" in dev.run("hibernate")["error"]["message"]

        ec2.terminate_instances(InstanceIds=[scratch])
        faults.refused = {members[0]: (400, "OperationNotPermitted")}
        assert (code(dev.run("hibernate")), running()) == ("Conflict", {outsider, members[0]})

        faults.refused = {members[1]: (500, "InsufficientInstanceCapacity")}
        assert code(dev.run("wake", timeout="90s")) == "TimedOut"
        assert running() == {outsider, *members} - {members[1]}

        faults.refused = {}
        dev.ok("wake")
        assert running() == {outsider, *members}


def test_a_groups_night_on_moto(groups, monkeypatch):
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    with mock_aws():
        session = boto3.Session(region_name="eu-west-1")
        groups.world.services.aws_session = lambda: session
        groups.world.connections["aws"]["default"] = {}
        api = session.client("autoscaling")
        api.create_launch_configuration(
            LaunchConfigurationName="web", ImageId="ami-0123", InstanceType="m5.large"
        )
        for name, env in (("web", "dev"), ("outsider", "prod")):
            api.create_auto_scaling_group(
                AutoScalingGroupName=name,
                LaunchConfigurationName="web",
                MinSize=2,
                MaxSize=6,
                DesiredCapacity=3,
                AvailabilityZones=["eu-west-1a"],
                Tags=[{"Key": "env", "Value": env}],
            )

        def found(name):
            [group] = api.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"]
            return group["MinSize"], group["MaxSize"], group["DesiredCapacity"], len(group["Instances"])

        groups.apply()
        groups.ok("hibernate")
        assert (found("web"), found("outsider")) == ((0, 0, 0, 0), (2, 6, 3, 3))
        groups.apply(names=["web"])
        groups.ok("wake")
        assert found("web") == (2, 6, 3, 3)
