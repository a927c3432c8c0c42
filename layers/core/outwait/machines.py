"""The simple case of the contract in `members.py`: machines, and anything else that is only on or off."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import ClassVar, Literal

from pydantic import Field

from outwait.context import Context
from outwait.lifecycle.operation import Outcome
from outwait.members import (
    MOST_MEMBERS,
    SKIP_MARK,
    Delay,
    Member,
    MemberGroup,
    MemberList,
    MemberSelector,
    Power,
    Settings,
    TaskState,
    Write,
)
from outwait.openshift import first_rotation

__all__ = [
    "MOST_MACHINES",
    "SKIP_MARK",
    "Action",
    "Listing",
    "Machine",
    "MachineGroup",
    "Power",
    "TaskState",
    "Tier",
]

MOST_MACHINES = MOST_MEMBERS

Machine = Member
Action = Literal["stop", "start"]

_SHOWN_BY: Mapping[tuple[str, Power], Literal["landed", "under way"]] = {
    ("stop", Power.STOPPED): "landed",
    ("stop", Power.STOPPING): "under way",
    ("start", Power.RUNNING): "landed",
    ("start", Power.STARTING): "under way",
}


# Thousands of machines need the same few writes at every check.
_write = cache(Write)


@dataclass(frozen=True)
class Listing:
    machines: Sequence[Machine]
    # Why machines may be missing, such as an unreachable zone. Empty for a complete list.
    gaps: Sequence[str] = field(default_factory=tuple)


class MachineGroup(MemberGroup):
    """A subclass supplies `list` and `send`. A machine is stopped only while RUNNING, and the reverse."""

    @abstractmethod
    def list(self) -> Listing:
        """Every machine that the tier matches. `MemberGroup.read` says when it is called."""

    @abstractmethod
    def send(self, action: Action, machines: Sequence[Machine], token: str) -> Mapping[str, Outcome]:
        """Stop or start machines from the last `list`. `MemberGroup.write` explains the outcomes."""

    def read(self) -> MemberList:
        listing = self.list()
        return MemberList(listing.machines, listing.gaps)

    def sleep_writes(self, member: Member) -> Sequence[Write]:
        if member.power in (Power.STOPPED, Power.STOPPING):
            return []
        return [_write("stop", must_wait=member.power is not Power.RUNNING)]

    def wake_writes(self, member: Member, wanted: Settings) -> Sequence[Write]:
        # A start can still fall back to off, so a machine stays owed until it runs.
        if member.power is Power.RUNNING:
            return []
        return [_write("start", must_wait=member.power is not Power.STOPPED)]

    def write(self, writes: Sequence[tuple[Member, Write]], token: str) -> Mapping[str, Outcome]:
        action: Action = "stop" if writes[0][1].name == "stop" else "start"
        return self.send(action, [machine for machine, _ in writes], token)

    def shows(self, member: Member, write: Write) -> Literal["landed", "under way", "nothing"]:
        return _SHOWN_BY.get((write.name, member.power), "nothing")


class Tier(MemberSelector):
    """An entry of `tiers` that selects virtual machines. A subclass adds `provider` and how it selects."""

    noun: ClassVar[str] = "machine"

    # It is left out when stored, so that a definition which spells out the default is the same definition.
    kind: Literal["vm"] = Field("vm", exclude=True)

    @abstractmethod
    def open(self, context: Context, connection: str) -> MachineGroup:
        """Calls no cloud. Import the group here, so that reading a definition stays cheap."""

    @property
    def is_openshift(self) -> bool:
        """True when selected by `infra_id`."""
        return False

    def delay(self, members: Sequence[Member], now: datetime) -> Delay | None:
        return first_rotation(members, now) if self.is_openshift else None
