"""What the VPC operations share: choosing one, and judging writes.

A VPC has no name, so its cloud and range identify it. All the VPCs of a project in one cloud share a record,
because a request may name only the cloud, and Aiven allows one VPC in each unless asked otherwise.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TypeVar

from outwait.context import Context
from outwait.errors import Conflict, InvalidRequest, Transient
from outwait.lifecycle.operation import Operation, Reading, Situation
from outwait.lifecycle.record import Attempt
from outwait.lifecycle.timing import Pace
from outwait.lifecycle.verdicts import Failed, Irrelevant, Landed, Running, Unseen, Verdict
from outwait.providers.aiven.client import AivenClient, Vpc
from outwait.providers.aiven.requests import ProjectRequest, VpcRequest
from outwait.providers.aiven.vpc_models import CreateDetails, DeleteDetails, VpcList, VpcOutput

RequestT = TypeVar("RequestT", bound=ProjectRequest)
NamedT = TypeVar("NamedT", bound=VpcRequest)
ObservationT = TypeVar("ObservationT")
ListT = TypeVar("ListT", bound=VpcList)

# Every create sets this aspect of its target, so that it conflicts with a delete that could name no range.
CLOUD_HAS_A_VPC = "any range"

# Aiven never marks a build as failed. After this long we stop waiting for one, so its VPC can be deleted.
_BUILD_HUNG_AFTER = timedelta(minutes=15)


def key_of(project: str, *names: str | None) -> str:
    return "/".join(("aiven", project, "vpc", *filter(None, names)))


def among(vpcs: Iterable[Vpc], cloud_name: str | None, network_cidr: str | None = None) -> list[Vpc]:
    """The VPCs in a cloud that are not gone, live ones first."""
    found = (vpc for vpc in vpcs if vpc.cloud_name == cloud_name and not vpc.is_gone)
    return sorted(
        (vpc for vpc in found if network_cidr in (None, vpc.network_cidr)), key=lambda vpc: not vpc.is_live
    )


def choose(vpcs: Iterable[Vpc], cloud_name: str | None, network_cidr: str | None) -> Vpc | None:
    """The one VPC that matches, if any.

    A VPC that is being deleted still makes the choice ambiguous. Otherwise a repeated delete that names only
    the cloud would go on to delete its neighbour.
    """
    found = among(vpcs, cloud_name, network_cidr)
    ranges = {vpc.network_cidr for vpc in found}
    if len(ranges) > 1 or sum(vpc.is_live for vpc in found) > 1:
        raise InvalidRequest(
            f"cloud_name: {len(found)} VPCs in {cloud_name} match: {listed(found)}.",
            f"Choose one with vpc_id{' or network_cidr' if len(ranges) > 1 else ''}.",
        )
    return next(iter(found), None)


def listed(vpcs: list[Vpc]) -> str:
    return ", ".join(f"{vpc.id} ({vpc.network_cidr}, {vpc.state})" for vpc in vpcs[:10])


class VpcReading(Reading[RequestT, ObservationT]):
    output_model = VpcOutput
    default_timeout = 1200

    def __init__(self, request: RequestT, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.aiven = AivenClient(context, request.connection)


class NamedVpc(VpcReading[NamedT, ObservationT]):
    # The VPC, if `identify` has read it in this invocation. That saves reading it again.
    identified: Vpc | None = None

    def find(self) -> Vpc | None:
        """The VPC that the request names, unless it is gone."""
        request = self.request
        if request.vpc_id is None:
            return choose(self.aiven.vpcs(request.project), request.cloud_name, request.network_cidr)
        vpc = self.aiven.vpc(request.project, request.vpc_id) or next(
            (vpc for vpc in self.aiven.vpcs(request.project) if vpc.id == request.vpc_id), None
        )
        return None if vpc is None or vpc.is_gone else vpc

    def identify(self) -> str:
        request = self.request
        self.identified = None if request.network_cidr else self.find()
        place = self.identified or request
        return key_of(request.project, place.cloud_name or request.vpc_id, place.network_cidr)


class VpcOperation(VpcReading[RequestT, ListT], Operation[RequestT, ListT]):
    visibility_seconds = 60

    @property
    def record_key(self) -> str:
        return "/".join(self.resource.split("/")[:4])

    def pace(self, observation: ListT) -> Pace:
        return Pace(first_checks=(5, 20, 45), interval=10)

    def read_vpcs(self, situation: Situation, vpc_id: str | None = None) -> list[Vpc]:
        """The project's list, which may lag, corrected by reading `vpc_id` and the last write's VPC."""
        attempt, project = situation.attempt, self.request.project
        deleted = DeleteDetails.of(attempt).vpc_id if attempt and attempt.action == "delete" else None
        written = deleted or (attempt.task if attempt else None)
        vpcs = [] if written and _is_own_and_accepted(situation) else self.aiven.vpcs(project)
        for known in filter(None, dict.fromkeys((vpc_id, written))):
            read = self.aiven.vpc(project, known)
            # A VPC that can't be read by id is gone or too new, so don't trust a list that has it live.
            kept = [read] if read else [vpc for vpc in vpcs if vpc.id == known and not vpc.is_live]
            vpcs = [vpc for vpc in vpcs if vpc.id != known] + kept
        places = [(vpc.cloud_name, vpc.network_cidr) for vpc in vpcs if vpc.is_live]
        if attempt and attempt.action == "create" and situation.now < attempt.visible_by:
            sent = CreateDetails.of(attempt)
            if places.count((sent.cloud_name, sent.network_cidr)) > 1:
                raise Transient("Aiven may still list the VPC that the new one replaced")
        return vpcs

    def judge(self, attempt: Attempt, observation: ListT, situation: Situation) -> Verdict:
        if attempt.action == "create":
            return _judge_create(attempt, observation.vpcs, situation.now)
        vpc = next((vpc for vpc in observation.vpcs if vpc.id == DeleteDetails.of(attempt).vpc_id), None)
        return Unseen() if vpc and vpc.is_live else Landed(proven=vpc is not None)


def _is_own_and_accepted(situation: Situation) -> bool:
    return bool(situation.own_attempt and situation.own_attempt.state not in ("unknown", "refused"))


def _judge_create(attempt: Attempt, vpcs: list[Vpc], now: datetime) -> Verdict:
    sent = CreateDetails.of(attempt)
    made = (
        vpc
        for vpc in vpcs
        if (vpc.cloud_name, vpc.network_cidr) == (sent.cloud_name, sent.network_cidr)
        and vpc.id not in sent.earlier_ids
        # If the reply was lost we have no id, and a deleted VPC may be an old one that `earlier_ids` missed.
        and (vpc.id == attempt.task if attempt.task else vpc.is_live or attempt.state == "landed")
    )
    vpc = next(made, None)
    if vpc is None:
        return Unseen()
    if vpc.state == "ACTIVE" or (attempt.state == "landed" and not vpc.is_live):
        return Landed(proven=vpc.id == attempt.task)
    if not vpc.is_live:
        message = f"The new VPC {vpc.id} was deleted before it became ACTIVE."
        hint = "See who deleted it in the project's event log, then run this again."
        return Failed(Conflict(message, hint))
    if now - attempt.sent_at > _BUILD_HUNG_AFTER:
        return Irrelevant()
    return Running(f"the VPC {vpc.id}, which is {vpc.state}", vpc.id)
