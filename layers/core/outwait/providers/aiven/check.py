"""Trying a connection to Aiven, through the client that operations use."""

from outwait.context import Context
from outwait.providers.aiven.client import AivenClient
from outwait.wording import counted, some_of


def check(context: Context, name: str) -> str:
    projects = AivenClient(context, name).projects()
    return f"Sees {counted(len(projects), 'project')}{': ' if projects else ''}{some_of(projects, 5)}."
