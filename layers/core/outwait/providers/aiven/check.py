"""Trying a connection to Aiven, through the client that operations use."""

from outwait.context import Context
from outwait.providers.aiven.client import AivenClient
from outwait.wording import counted, some_of


def check(context: Context, name: str) -> str:
    client = AivenClient(context, name)
    projects, user = client.projects(), client.user()
    who = f"Logged in as {user}." if user else "Logged in, but Aiven does not say as whom."
    return f"{who} Sees {counted(len(projects), 'project')}{': ' if projects else ''}{some_of(projects, 5)}."
