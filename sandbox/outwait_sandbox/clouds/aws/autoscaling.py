"""EC2 Auto Scaling's API: describing groups and their activities, and resizing a group."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from outwait.clock import rfc3339
from outwait_sandbox.clouds.aws.groups import Groups
from outwait_sandbox.clouds.aws.groups_state import Group
from outwait_sandbox.clouds.aws.query import Form, Query, numbered
from outwait_sandbox.clouds.aws.service import Api, AwsError, Caller, Document
from outwait_sandbox.clouds.fleet import digest

_SERVER_ERRORS = ("ResourceContention", "ServiceLinkedRoleFailure")


class AutoScaling(Groups):
    """Each accepted update logs the effect (group, "resize", "MIN/MAX/DESIRED")."""

    def apis(self) -> dict[str, Api]:
        actions = {
            "DescribeAutoScalingGroups": self._describe_groups,
            "DescribeScalingActivities": self._describe_activities,
            "UpdateAutoScalingGroup": self._update_group,
        }
        return super().apis() | {"autoscaling": Api(Query(), actions, self._throttle_auto_scaling)}

    def _throttle_auto_scaling(self, caller: Caller, action: str) -> None:
        if not self._spend(caller, "autoscaling"):
            raise AwsError("Throttling", "Rate exceeded")

    def _describe_groups(self, caller: Caller, form: Form) -> Document:
        names, size = numbered(form, "AutoScalingGroupNames.member"), _page_size(form, 50)
        if len(names) > size:
            raise _invalid(f"The number of group names that may be passed in is limited to {size}")
        filters = [
            (name, numbered(form, f"Filters.member.{number}.Values.member"))
            for number, name in enumerate(numbered(form, "Filters.member", ".Name"), 1)
        ]
        for name, _ in filters:
            if name not in ("tag-key", "tag-value") and not name.startswith("tag:"):
                raise _invalid(f"Filter type {name} is not correct.")
        found = [
            group
            for name, group in sorted(self.state.groups.items())
            if name > form.get("NextToken", "")
            and caller.sees(group)
            and (not names or group.api_name in names)
            and all(_passes(group.tags, *each) for each in filters)
        ]
        page = found[: min(size, self.state.page_size)]
        hidden = {"Instances": None} if form.get("IncludeInstances") == "false" else {}
        return {
            "AutoScalingGroups": [_group_document(group) | hidden for group in page],
            "NextToken": page[-1].name if len(found) > len(page) else None,
        }

    def _describe_activities(self, caller: Caller, form: Form) -> Document:
        group = self._find_group(caller, form)
        first = int(form.get("NextToken", 0))
        end = first + _page_size(form, 100)
        activities = [
            {
                "ActivityId": UUID(digest(group.name, activity)[:32]),
                "AutoScalingGroupName": group.api_name,
                "Description": activity.description,
                "Cause": "A difference between desired and actual capacity.",
                "StartTime": rfc3339(activity.at),
                "StatusCode": activity.status,
                "StatusMessage": activity.message,
            }
            for activity in reversed(group.activities)
        ]
        return {"Activities": activities[first:end], "NextToken": end if end < len(activities) else None}

    def _update_group(self, caller: Caller, form: Form) -> Document:
        group = self._find_group(caller, form)
        if group.forbidden or group.operator:
            message = (
                f"You are not authorized to perform: autoscaling:UpdateAutoScalingGroup on {_arn(group)}"
            )
            raise AwsError("AccessDenied", message, 403)
        if group.refusals:
            code, group.refusals = group.refusals[0], group.refusals[1:]
            raise AwsError(code, "The group cannot be updated now.", 500 if code in _SERVER_ERRORS else 400)
        if group.deleting:
            raise _invalid(f"AutoScalingGroup {group.api_name} is pending delete.")
        least, most = int(form.get("MinSize", group.min_size)), int(form.get("MaxSize", group.max_size))
        desired = int(form.get("DesiredCapacity", min(max(group.desired, least), most)))
        if not 0 <= least <= desired <= most:
            raise _invalid(f"Desired capacity:{desired} must be between min size:{least} and max size:{most}")
        self._resize(group, least, most, desired)
        self.log_effect(group.name, "resize", f"{least}/{most}/{desired}")
        return {}

    def _find_group(self, caller: Caller, form: Form) -> Group:
        name = form.get("AutoScalingGroupName", "")
        for candidates in (filter(None, [self.state.groups.get(name)]), self.state.groups.values()):
            for group in candidates:
                if group.api_name == name and caller.sees(group):
                    return group
        raise _invalid(f"AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")


def _invalid(message: str) -> AwsError:
    return AwsError("ValidationError", message)


def _page_size(form: Form, default: int) -> int:
    size = int(form.get("MaxRecords", default))
    if not 1 <= size <= 100:
        raise _invalid("MaxRecords must be between 1 and 100")
    return size


def _passes(tags: Mapping[str, str], name: str, values: Sequence[str]) -> bool:
    if name.startswith("tag:"):
        return tags.get(name.removeprefix("tag:")) in values
    return any(each in values for each in (tags if name == "tag-key" else tags.values()))


def _arn(group: Group) -> str:
    unique = UUID(digest(group.name, group.created_at)[:32])
    resource = f"autoScalingGroup:{unique}:autoScalingGroupName/{group.api_name}"
    return f"arn:aws:autoscaling:{group.region}:{group.account}:{resource}"


def _group_document(group: Group) -> Document:
    zone, pool = f"{group.region}a", group.warm_pool
    return {
        "AutoScalingGroupName": group.api_name,
        "AutoScalingGroupARN": _arn(group),
        "MinSize": group.min_size,
        "MaxSize": group.max_size,
        "DesiredCapacity": group.desired,
        "DesiredCapacityType": group.capacity_type,
        "DefaultCooldown": 300,
        "AvailabilityZones": [zone],
        "HealthCheckType": "EC2",
        "CreatedTime": rfc3339(group.created_at),
        "Status": "Delete in progress" if group.deleting else None,
        "Instances": [
            {
                "InstanceId": instance.id,
                "InstanceType": group.machine_type,
                "AvailabilityZone": zone,
                "LifecycleState": instance.state,
                "HealthStatus": "Healthy" if instance.healthy else "Unhealthy",
                "ProtectedFromScaleIn": instance.protected,
                "WeightedCapacity": group.weight if group.shows_weights else None,
            }
            for instance in group.instances
        ],
        "SuspendedProcesses": [{"ProcessName": process} for process in group.suspended],
        "Tags": [
            {"ResourceId": group.api_name, "ResourceType": "auto-scaling-group", "Key": key, "Value": value}
            for key, value in group.tags.items()
        ],
        "NewInstancesProtectedFromScaleIn": group.protects_new_instances,
        "WarmPoolConfiguration": pool
        and {
            "MaxGroupPreparedCapacity": pool.max_prepared,
            "MinSize": pool.min_size,
            "PoolState": pool.state,
        },
        "WarmPoolSize": pool and group.warm_pool_size,
        "Operator": group.operator and {"Principal": group.operator},
    }
