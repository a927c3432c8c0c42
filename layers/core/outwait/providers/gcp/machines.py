"""Listing, stopping and starting a tier's Compute Engine machines."""

import uuid
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import ClassVar, Literal

from pydantic import Field

from outwait.context import Context
from outwait.errors import NotFound, OutwaitError, Transient
from outwait.http import Reply, segment
from outwait.lifecycle.operation import Accepted, Outcome
from outwait.machines import MOST_MACHINES, Action, Listing, Machine, MachineGroup, Power, TaskState, Tier
from outwait.providers.gcp.client import Answer, Compute
from outwait.providers.gcp.connection import GcpConnection
from outwait.providers.gcp.names import InfraId, LabelText, LabelValue, ProjectId, is_named_by_gke
from outwait.providers.gcp.resources import PAGE_FIELDS, Instance, Operation, Page
from outwait.providers.gcp.tasks import OPERATION_QUERY, read_operations, state_of
from outwait.selection import describe_tags, exactly_one_of, has_tags

CLUSTER_LABEL = "kubernetes-io-cluster-"

_POWER = {
    "PENDING": Power.STARTING,
    "PROVISIONING": Power.STARTING,
    "STAGING": Power.STARTING,
    "RUNNING": Power.RUNNING,
    "PENDING_STOP": Power.STOPPING,
    "STOPPING": Power.STOPPING,
    "DEPROVISIONING": Power.STOPPING,
    "SUSPENDING": Power.STOPPING,
    "TERMINATED": Power.STOPPED,
    "STOPPED": Power.STOPPED,
    "SUSPENDED": Power.STOPPED,
    "REPAIRING": Power.OTHER,
}
# Of the operation that a write begins, only the name is needed at once. `read_tasks` asks for the rest.
_RECEIPT_QUERY = "?fields=name%2Cstatus"
_REASON_LENGTH = 300

# Thousands of machines share a few zones.
_zone_segment = lru_cache(segment)


class GcpTier(Tier):
    place_fields: ClassVar[tuple[str, ...]] = ("project",)

    provider: Literal["gcp"]
    project: ProjectId = Field(description="The project's id")
    infra_id: InfraId | None = Field(None, description="An OpenShift cluster's infrastructure id")
    labels: dict[LabelText, LabelValue] | None = Field(None, description="A machine must have all of these")
    discard_local_ssd: bool = Field(False, description="Allow stops that erase local SSDs")

    _one_selector = exactly_one_of("labels", "infra_id")

    def open(self, context: Context, connection: str) -> MachineGroup:
        return GcpMachines(self, context, connection)

    def describe(self) -> str:
        chosen = f"labels {describe_tags(self.labels)}" if self.labels else f"infra_id {self.infra_id}"
        return f"gcp {self.project}, {chosen}"

    @property
    def is_openshift(self) -> bool:
        return self.infra_id is not None

    def filters(self) -> list[str]:
        """Lists that together hold every member. One filter can't mix a label with a regular expression."""
        if self.infra_id:
            return [f'labels.{CLUSTER_LABEL}{self.infra_id} = "owned"', f'name eq "{self.infra_id}-.*"']
        terms = (
            f'(labels.{key} = "{value}")' if isinstance(value, str) else f"(labels.{key}:*)"
            for key, value in (self.labels or {}).items()
        )
        return [" ".join(terms)]

    def selects(self, name: str, labels: Mapping[str, str]) -> bool:
        if not self.infra_id:
            return has_tags(labels, self.labels or {})
        own = f"{CLUSTER_LABEL}{self.infra_id}"
        claimed_by_another = any(key.startswith(CLUSTER_LABEL) and key != own for key in labels)
        return labels.get(own) == "owned" or (name.startswith(f"{self.infra_id}-") and not claimed_by_another)

    def would_select(self, member: Machine) -> bool:
        return self.selects(member.name, member.tags)


class GcpMachines(MachineGroup):
    """A machine's id is PROJECT/ZONE/NAME. That is unique across Google Cloud, so it needs no scope."""

    batch_size = 1000
    ignores_repeats = True

    def __init__(self, tier: GcpTier, context: Context, connection: str) -> None:
        self._tier = tier
        self._context = context
        self._compute = Compute(context.connection(GcpConnection, connection), context)
        self._project = f"/projects/{segment(tier.project)}"
        self._with_local_ssd: set[str] = set()

    def list(self) -> Listing:
        listings = self._context.each(self._list_matching, self._tier.filters())
        machines = {machine.id: machine for listing in listings for machine in listing.machines}
        gaps = dict.fromkeys(gap for listing in listings for gap in listing.gaps)
        return Listing(sorted(machines.values(), key=lambda machine: machine.name), tuple(gaps))

    def send(self, action: Action, machines: Sequence[Machine], token: str) -> Mapping[str, Outcome]:
        answers = self._compute.call_all("POST", machines, partial(self._target, action, uuid.UUID(token)))
        return {machine.id: self._outcome(answer) for machine, answer in zip(machines, answers, strict=True)}

    def read_tasks(self, tasks: Mapping[str, str]) -> Mapping[str, TaskState]:
        ids = tuple(tasks)[: self.batch_size]
        targets = [f"{self._zone_of(id_)}/operations/{segment(tasks[id_])}{OPERATION_QUERY}" for id_ in ids]
        return read_operations(self._compute, dict(zip(ids, targets, strict=True)), Operation, state_of)

    def _list_matching(self, expression: str) -> Listing:
        query = {"filter": expression} if expression else {}
        query |= {"returnPartialSuccess": "true", "fields": PAGE_FIELDS}
        machines: dict[str, Machine] = {}
        gaps: list[str] = []
        for page in self._compute.pages(f"{self._project}/aggregated/instances", query, Page):
            instances = (instance for scope in page.items.values() for instance in scope.instances)
            selected = (self._machine(it) for it in instances if self._tier.selects(it.name, it.labels))
            machines |= {machine.id: machine for machine in selected}
            gaps += page.gaps()
            if len(machines) > MOST_MACHINES:
                break
        return Listing([*machines.values()], gaps)

    def _machine(self, instance: Instance) -> Machine:
        machine_id = f"{self._tier.project}/{instance.zone.rpartition('/')[2]}/{instance.name}"
        hazard = None
        if any(disk.type == "SCRATCH" for disk in instance.disks):
            self._with_local_ssd.add(machine_id)
            if not self._tier.discard_local_ssd:
                hazard = "has a local SSD, which a stop erases (set discard_local_ssd to allow that)"
        if any(disk.needs_its_key_to_start for disk in instance.disks):
            hazard = "has a disk with a customer-supplied key, and could not start again (move to Cloud KMS)"
        if group := instance.managed_group:
            # An abandoned machine keeps this mark. Asking the group would take another permission.
            tier = (
                "its node pool with `kind: gke`" if is_named_by_gke(group) else "the group with `kind: mig`"
            )
            fix = f"select {tier} or, if it has left it, remove its created-by metadata"
            hazard = f"is marked as in the managed instance group {group}, which would recreate it ({fix})"
        return Machine(
            id=machine_id,
            name=instance.name,
            status=instance.status,
            power=_POWER.get(instance.status, Power.OTHER),
            created_at=instance.creation_timestamp,
            hazard=hazard,
            reason=instance.status_message and instance.status_message[:_REASON_LENGTH],
            tags=instance.labels,
        )

    def _zone_of(self, machine_id: str) -> str:
        return f"{self._project}/zones/{_zone_segment(machine_id.split('/')[1])}"

    def _target(self, action: Action, token: uuid.UUID, machine: Machine) -> str:
        verb = "resume" if (action, machine.status) == ("start", "SUSPENDED") else action
        discards = action == "stop" and self._tier.discard_local_ssd and machine.id in self._with_local_ssd
        return (
            f"{self._zone_of(machine.id)}/instances/{segment(machine.name)}/{verb}{_RECEIPT_QUERY}"
            f"&requestId={uuid.uuid5(token, machine.id)}{'&discardLocalSsd=true' if discards else ''}"
        )

    def _outcome(self, answer: Answer) -> Outcome:
        if isinstance(answer, Reply) and answer.status == 304:
            return Accepted()
        try:
            return Accepted(self._compute.read(answer, Operation).name)
        except NotFound as error:
            # The machine was deleted after it was listed. The retry lists again, and so leaves it out.
            return Transient(error.message)
        except (OutwaitError, Transient) as error:
            return error
