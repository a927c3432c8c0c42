"""Authenticated calls to one service of the catalog."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, ClassVar, Protocol, TypeVar

from pydantic import BaseModel

from outwait.context import Authenticator, Context
from outwait.errors import InvalidRequest, OutwaitError, ProviderFailed, Transient
from outwait.http import Reply, ReplyT
from outwait.paging import follow_pages
from outwait.providers.openstack import keystone
from outwait.providers.openstack.connection import OpenStackConnection
from outwait.providers.openstack.keystone import Login, reason_in

_THROTTLE_SECONDS = 10
_EXHAUSTED = re.compile(r"quota|maximum number of|no fixed ip addresses available", re.IGNORECASE)


class _Item(Protocol):
    id: str


class Link(BaseModel):
    rel: str


ItemT = TypeVar("ItemT", bound=_Item)


class Service:
    name: ClassVar[str]
    catalog_type: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, context: Context, connection: str, region: str | None) -> None:
        self._context = context
        self._connection = context.connection(OpenStackConnection, connection)
        self._api = context.api(self.name, self._connection, self._connection.tls)
        self._auth = Authenticator(context, self._connection, self._log_in)
        self.region = self._wanted_region = region or self._connection.region_name

    def root(self, endpoint: str) -> str:
        """Where paths begin, given the URL in the catalog."""
        return endpoint

    def send_to(self, endpoint: str, method: str, path: str, **options: Any) -> Reply:
        """One call, once its login and endpoint are known."""
        return self._api.send(method, self.root(endpoint) + path, **options)

    def send(self, method: str, path: str, **payload: Any) -> Reply:
        return self._auth.call(
            lambda login: self._send_as(login, method, path, payload), lambda reply: reply.status == 401
        )

    def call(self, method: str, path: str, **payload: Any) -> Reply:
        return self.checked(self.send(method, path, **payload))

    def find(self, path: str, resource_id: str, model: type[ReplyT]) -> ReplyT | None:
        """None if the resource is missing. A wrong URL gives a 404 too, so the reply must name the id."""
        reply = self.send("GET", path)
        if reply.is_missing and resource_id.lower() in reason_in(reply).lower():
            return None
        return self.checked(reply).parse(model)

    def pages(
        self,
        path: str,
        filters: Mapping[str, str | int],
        read: Callable[[Reply], tuple[Sequence[ItemT], Sequence[Link]]],
    ) -> Iterator[ItemT]:
        """Links are never followed: Octavia's drop the filters, and any may name another host."""

        def fetch(marker: str | None) -> tuple[Sequence[ItemT], str | None]:
            reply = self.send("GET", path, params={**filters, "marker": marker} if marker else filters)
            if marker and reply.status == 400:
                raise Transient(reply.explain("the list changed while it was being read"))
            items, links = read(self.checked(reply))
            return items, items[-1].id if items and any(link.rel == "next" for link in links) else None

        return chain.from_iterable(follow_pages(self.name, fetch))

    def checked(self, reply: Reply) -> Reply:
        if not reply.response.is_success:
            raise self.error(reply, reason_in(reply))
        return reply

    def error(self, reply: Reply, reason: str) -> OutwaitError | Transient:
        if reply.status in (400, 403, 413) and _EXHAUSTED.search(reason):
            return ProviderFailed(
                reply.explain(reason), "Free some up, or ask the cloud's operator for more."
            )
        # Older clouds throttle with 413 instead of 429.
        if reply.status == 413 and (reply.retry_after is not None or "rate" in reason.lower()):
            return Transient(reply.explain(reason), retry_after=reply.retry_after or _THROTTLE_SECONDS)
        if reply.status == 501:
            return InvalidRequest(reply.explain(reason), "This cloud's driver lacks an option. Leave it out.")
        return reply.error(reason)

    def _log_in(self) -> Login:
        api = self._context.api("Keystone", self._connection, self._connection.tls)
        return keystone.log_in(api, self._connection.auth, self._context.now())

    def _send_as(self, login: Login, method: str, path: str, payload: dict[str, Any]) -> Reply:
        connection = self._connection
        overrides = {
            "compute": connection.compute_endpoint_override,
            "load-balancer": connection.load_balancer_endpoint_override,
        }
        endpoint = overrides[self.catalog_type]
        # An override belongs to the connection's own region.
        if endpoint is None or self._wanted_region != connection.region_name:
            self.region, endpoint = login.endpoint(
                self.catalog_type, connection.interface, self._wanted_region
            )
        headers = {"X-Auth-Token": login.token, "Accept": "application/json", **self.headers}
        return self.send_to(endpoint.rstrip("/"), method, path, headers=headers, **payload)
