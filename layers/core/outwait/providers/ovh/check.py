"""Trying a connection to OVHcloud, through the client that operations use."""

from pydantic import BaseModel, RootModel

from outwait.context import Context
from outwait.http import Reply
from outwait.providers.ovh.client import OvhClient, checked
from outwait.wording import counted

# The code, the message, and IAM's detail. A reply may have any one of them.
_NOT_GRANTED = ("not_granted_call", "has not been granted", "unauthorizedactionsbyiam")


class _Details(BaseModel):
    account: str
    user: str | None = None


def check(context: Context, name: str) -> str:
    """No operation needs either of these reads, so a key that may make neither still passes."""
    client = OvhClient(context, name)
    who = "Logged in, but it may not ask to which account (GET /auth/details)."
    if reply := _read(client, "/auth/details"):
        details = reply.parse(_Details)
        who = f"Logged in{f' as {details.user},' if details.user else ''} to the account {details.account}."
    if reply := _read(client, "/ip"):
        return f"{who} Sees {counted(len(reply.parse(RootModel[list[str]]).root), 'IP block')}."
    return f"{who} It may not list IPs, which no operation needs."


def _read(client: OvhClient, path: str) -> Reply | None:
    """None if the call is not granted. OVHcloud says that only after it has accepted the credentials."""
    reply = client.send("GET", path)
    is_not_granted = reply.status == 403 and any(
        words in reply.response.text.lower() for words in _NOT_GRANTED
    )
    return None if is_not_granted else checked(reply)
