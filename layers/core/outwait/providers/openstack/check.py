"""Trying a connection to OpenStack, through the client that operations use."""

from outwait.context import Context
from outwait.errors import AccessDenied, InvalidRequest
from outwait.providers.openstack import keystone
from outwait.providers.openstack.connection import OpenStackConnection
from outwait.providers.openstack.nova import Nova
from outwait.providers.openstack.octavia import LISTENERS, Octavia


def check(context: Context, name: str) -> str:
    """A cloud may lack one of the two services, and a credential may be meant for only one."""
    connection = context.connection(OpenStackConnection, name)
    api = context.api("Keystone", connection, connection.tls)
    login = context.login(connection, lambda: keystone.log_in(api, connection.auth, context.now()))
    regions = {each.region_id or each.region for service in login.catalog for each in service.endpoints}
    needs_region = not connection.region_name and len(regions) > 1
    region = min(filter(None, regions)) if needs_region else None
    seen, refusals = [], []
    for kind, path in ((Nova, "/servers/detail"), (Octavia, LISTENERS)):
        service = kind(context, name, region)
        try:
            service.call("GET", path, params={"limit": 1})
            seen.append(f"{service.name} answers{f' in {service.region}' if service.region else ''}.")
        except (AccessDenied, InvalidRequest) as refusal:
            refusals.append(refusal)
    if not seen:
        raise refusals[0]
    caveat = ["It has no region_name, so each request needs `region`."] if needs_region else []
    user, project = login.user or keystone.Named(), login.project or keystone.Named()
    who = f"Logged in as {user.name or user.id}, to the project {project.name} ({project.id})."
    return " ".join([who, *seen, *(refusal.message for refusal in refusals), *caveat])
