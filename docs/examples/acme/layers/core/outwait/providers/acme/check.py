"""Trying a connection to Acme."""

from outwait.providers.acme.client import AcmeClient

from outwait.context import Context
from outwait.wording import counted


def check(context: Context, name: str) -> str:
    return f"Sees {counted(len(AcmeClient(context, name).servers()), 'server')}."
