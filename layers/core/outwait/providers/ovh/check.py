"""Trying a connection to OVHcloud, through the client that operations use."""

from pydantic import RootModel

from outwait.context import Context
from outwait.providers.ovh.client import OvhClient, checked
from outwait.wording import counted


def check(context: Context, name: str) -> str:
    reply = OvhClient(context, name).send("GET", "/ip")
    # OVHcloud weighs a caller's rights only after it has accepted the credentials.
    if reply.status == 403 and any(
        word in reply.response.text for word in ("NOT_GRANTED_CALL", "unauthorizedActionsByIAM")
    ):
        return "Logged in. It may not list IPs, which no operation needs."
    return f"Sees {counted(len(checked(reply).parse(RootModel[list[str]]).root), 'IP block')}."
