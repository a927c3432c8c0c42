"""Trying a connection to Google Cloud, through the client that operations use."""

from outwait.context import Context
from outwait.providers.gcp.connection import GcpConnection
from outwait.providers.gcp.login import log_in


def check(context: Context, name: str) -> str:
    principal = log_in(context.connection(GcpConnection, name), context).principal
    return f"Logged in as {principal}. `outwait cluster apply --dry-run` tries its rights on a project."
