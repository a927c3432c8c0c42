"""The services that an IP can move to.

The call that lists them is in beta and needs a permission of its own, so no move depends on it. It lets a dry
run foresee a refusal, and explains one.
"""

from dataclasses import dataclass
from difflib import get_close_matches

from pydantic import BaseModel, RootModel

from outwait.canonical import canonical_address
from outwait.errors import InvalidRequest, OutwaitError, Transient
from outwait.fields import quoted
from outwait.http import segment
from outwait.providers.ovh.client import checked
from outwait.providers.ovh.ips import IpApi, service_key
from outwait.wording import some_of


class Destination(BaseModel):
    service: str
    nexthop: list[str] | None = None


_ByFamily = RootModel[dict[str, list[Destination] | None]]


@dataclass(frozen=True)
class Destinations:
    block: str
    listed: list[Destination]
    # Why the list could not be read, if it couldn't.
    unread: str | None = None

    @classmethod
    def read(cls, api: IpApi) -> "Destinations":
        try:
            families = checked(api.client.send("GET", f"/ip/{segment(api.block)}/move")).parse(_ByFamily).root
        except (OutwaitError, Transient) as error:
            return cls(api.block, [], error.message)
        return cls(api.block, [each for family in families.values() for each in family or []])

    def find(self, to: str) -> Destination | None:
        return next((each for each in self.listed if service_key(each.service) == service_key(to)), None)

    def objection(self, to: str, nexthop: str | None) -> InvalidRequest | None:
        """The error for a move that the list rules out."""
        if self.unread:
            return None
        found = self.find(to)
        if found is None:
            return InvalidRequest(
                f"to: {quoted(to)} is not among the destinations of {self.block}; {self._choices(to)}",
                "Check the name. Some services take only an IP that is parked, or one of their own region.",
            )
        hops = [canonical_address(hop) for hop in found.nexthop or []]
        if nexthop and nexthop not in hops:
            fix = f"use one of {some_of(hops)}" if hops else "it lists none, so leave this out"
            return InvalidRequest(f"nexthop: {nexthop} is not a next hop of {found.service}; {fix}.")
        return None

    def _choices(self, to: str) -> str:
        names = sorted(each.service for each in self.listed)
        if nearest := get_close_matches(to.lower(), names, n=3):
            return f"did you mean {' or '.join(map(quoted, nearest))}?"
        return f"OVHcloud lists {some_of(names) or 'none'}."
