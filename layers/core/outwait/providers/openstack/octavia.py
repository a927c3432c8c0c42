"""Octavia's API: listeners and their load balancers."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from outwait.canonical import ShownId
from outwait.errors import Busy, Conflict, OutwaitError, RetryLimit, Transient
from outwait.http import Reply
from outwait.providers.openstack.service import Link, Service

LISTENERS = "/lbaas/listeners"


def transport(protocol: str) -> str:
    """Two listeners can share a port number only on different transports."""
    return protocol.lower() if protocol in ("UDP", "SCTP") else "tcp"


class _Identified(BaseModel):
    id: ShownId


class Balancer(_Identified):
    project_id: str
    provisioning_status: str
    updated_at: str | None = None
    pools: list[_Identified] | None = None


class Listener(_Identified):
    model_config = ConfigDict(extra="allow")

    loadbalancers: list[_Identified] = Field(min_length=1)
    protocol: str
    protocol_port: int
    project_id: str | None = None
    provisioning_status: str
    operating_status: str | None = None

    @property
    def balancer_id(self) -> str:
        return self.loadbalancers[0].id

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


class _OneBalancer(BaseModel):
    loadbalancer: Balancer


class OneListener(BaseModel):
    listener: Listener


class _Listeners(BaseModel):
    listeners: list[Listener]
    listeners_links: list[Link] = []


class Octavia(Service):
    name = "Octavia"
    catalog_type = "load-balancer"

    def root(self, endpoint: str) -> str:
        return re.sub(r"/v2(\.0)?$", "", endpoint) + "/v2"

    def error(self, reply: Reply, reason: str) -> OutwaitError | Transient:
        if reply.status != 409:
            return super().error(reply, reason)
        # Somebody wrote since our read. The next read tells a busy balancer from a broken one, and an
        # equal listener from one in the way.
        message = reply.explain(reason)
        return Busy(message, patience=None if "immutable" in reason else RetryLimit(10, Conflict(message)))

    def balancer(self, balancer_id: str) -> Balancer | None:
        found = self.find(f"/lbaas/loadbalancers/{balancer_id}", balancer_id, _OneBalancer)
        return found.loadbalancer if found and found.loadbalancer.provisioning_status != "DELETED" else None

    def listener(self, listener_id: str) -> Listener | None:
        found = self.find(f"{LISTENERS}/{listener_id}", listener_id, OneListener)
        return found.listener if found and found.listener.provisioning_status != "DELETED" else None

    def listener_on(self, balancer_id: str, protocol: str, port: int) -> Listener | None:
        """The listener that holds this port."""

        def read(reply: Reply) -> tuple[list[Listener], list[Link]]:
            page = reply.parse(_Listeners)
            return page.listeners, page.listeners_links

        # Operators can turn filtering off.
        wanted = balancer_id, transport(protocol), port
        for each in self.pages(LISTENERS, {"loadbalancer_id": balancer_id, "protocol_port": port}, read):
            holds = (each.balancer_id, transport(each.protocol), each.protocol_port) == wanted
            if holds and each.provisioning_status != "DELETED":
                return each
        return None
