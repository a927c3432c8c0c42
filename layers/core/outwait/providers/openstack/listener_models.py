"""What the listener operations observe, store with a write, and give as output."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, create_model

from outwait.lifecycle.decisions import Json
from outwait.lifecycle.details import Details
from outwait.providers.openstack.listener_settings import FIELDS
from outwait.providers.openstack.octavia import Balancer, Listener


class ListenerDetails(Details):
    baseline = ("balancer_updated_at",)

    balancer_updated_at: str
    balancer_id: str
    # A create has the protocol, and an update or a delete has the listener.
    protocol: str | None = None
    listener_id: str | None = None
    settings: Json = Field(default_factory=dict)
    # Whether a read can tell that the update arrived. It cannot if it only restores the operator's defaults.
    leaves_a_trace: bool = False
    # The listener's provisioning_status before the update.
    was: str | None = None


class _Identity(BaseModel):
    listener_id: str | None = Field(description="The listener's ID; null before it is created")
    loadbalancer_id: str | None = Field(description="Its load balancer's ID")
    project_id: str | None = Field(description="The project that owns both")
    provisioning_status: str | None = Field(description="ACTIVE, ERROR or PENDING_*; null if there is none")
    operating_status: str | None = Field(description="Its health, such as ONLINE")
    protocol: str | None = Field(description="Such as TCP or TERMINATED_HTTPS")
    protocol_port: int | None = Field(description="The port that it listens on")


# Settings are passed on unchecked, so that a value which we would refuse in a request can still be read.
_SHOWN: Json = {name: (Any, Field(description="Its settings, as Octavia shows them")) for name in FIELDS}
_REGION = (str | None, Field(description="The region that was used"))
ListenerOutput = create_model("ListenerOutput", __base__=_Identity, **_SHOWN, region=_REGION)


@dataclass(frozen=True)
class ListenerState:
    listener: Listener | None
    balancer: Balancer | None = None
