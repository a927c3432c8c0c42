"""Instances that a stop would harm, or that would not stay stopped."""

from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from outwait.providers.aws.client import Ec2
from outwait.providers.aws.tags import tags_of

if TYPE_CHECKING:
    from mypy_boto3_ec2.type_defs import InstanceTypeDef

_VALUES_IN_A_CALL = 100


class Hazards:
    def __init__(self, ec2: Ec2, has_store: dict[str, bool], *, discard_instance_store: bool) -> None:
        """`has_store` is by instance type. It never changes, so it may outlive the invocation."""
        self._ec2 = ec2
        self._has_store = has_store
        self._guard_stores = not discard_instance_store

    def find(self, instances: Sequence["InstanceTypeDef"]) -> dict[str, str]:
        """By instance id."""
        if self._guard_stores:
            self._learn_types({instance["InstanceType"] for instance in instances})
        requests = {request for instance in instances if (request := instance.get("SpotInstanceRequestId"))}
        persistent = set(self._persistent_among(requests))
        return {
            instance["InstanceId"]: hazard
            for instance in instances
            if (hazard := self._of(instance, persistent))
        }

    def _of(self, instance: "InstanceTypeDef", persistent: Collection[str]) -> str | None:
        if group := tags_of(instance).get("aws:autoscaling:groupName"):
            fix = "select the group instead, with `kind: asg`; its sleep terminates the instances"
            return f"is in the Auto Scaling group {group}, which would replace it ({fix})"
        if (
            instance.get("InstanceLifecycle") == "spot"
            and instance.get("SpotInstanceRequestId") not in persistent
        ):
            return "is a one-time Spot instance, which cannot be stopped (use a persistent request)"
        if instance.get("RootDeviceType") == "instance-store":
            return "boots from an instance store, so it cannot be stopped (boot it from EBS)"
        # A type that EC2 didn't describe is taken to have one.
        if self._guard_stores and self._has_store.get(instance["InstanceType"], True):
            return "has an instance store, which a stop erases (set discard_instance_store to allow that)"
        return None

    def _learn_types(self, types: Collection[str]) -> None:
        """DescribeInstances shows no instance-store volumes, so only the type can tell."""
        for names in _in_calls([name for name in types if name not in self._has_store]):
            read = itemgetter("InstanceType", "InstanceStorageSupported")
            for page in self._ec2.pages(
                "describe_instance_types", "InstanceTypes", read, InstanceTypes=names
            ):
                self._has_store.update(page)

    def _persistent_among(self, requests: Collection[str]) -> Iterator[str]:
        for ids in _in_calls(requests):
            # Asking by id fails the whole call if one has expired. A filter just leaves it out.
            filters = [{"Name": "spot-instance-request-id", "Values": ids}]
            read = itemgetter("SpotInstanceRequestId", "Type")
            for page in self._ec2.pages(
                "describe_spot_instance_requests", "SpotInstanceRequests", read, Filters=filters
            ):
                yield from (request for request, kind in page if kind == "persistent")


def _in_calls(values: Collection[str]) -> Iterator[list[str]]:
    ordered = sorted(values)
    return (ordered[at : at + _VALUES_IN_A_CALL] for at in range(0, len(ordered), _VALUES_IN_A_CALL))
