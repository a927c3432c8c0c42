"""Logging in to Keystone v3, and finding services in its catalog."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from outwait.errors import AccessDenied, InvalidRequest, Transient
from outwait.fields import quoted
from outwait.http import Api, Reply
from outwait.providers.openstack.connection import Auth


class _Endpoint(BaseModel):
    interface: str
    url: str
    region_id: str | None = None
    region: str | None = None


class _Service(BaseModel):
    type: str
    endpoints: list[_Endpoint] = []


class Named(BaseModel):
    id: object = None
    name: object = None


class _Token(BaseModel):
    user: Named | None = None
    project: Named | None = None
    issued_at: datetime
    expires_at: datetime
    catalog: list[_Service] = []


class _Issued(BaseModel):
    token: _Token


@dataclass(frozen=True)
class Login:
    token: str = field(repr=False)
    expires_at: datetime
    catalog: list[_Service]
    user: Named | None = None
    project: Named | None = None

    def endpoint(self, service_type: str, interface: str, region: str | None) -> tuple[str, str]:
        """The region and its URL. With no region asked for, there must be only one."""
        urls = {
            endpoint.region_id or endpoint.region or "": endpoint.url
            for service in self.catalog
            for endpoint in service.endpoints
            if (service.type, endpoint.interface) == (service_type, interface)
        }
        if not urls:
            raise InvalidRequest(
                f"The cloud's catalog has no {interface} {service_type} endpoint.",
                "Check the connection's interface, and that the cloud offers this service.",
            )
        if region is None and len(urls) == 1:
            return next(iter(urls.items()))
        if region not in urls:
            problem = "is needed" if region is None else f"{quoted(region)} is unknown"
            raise InvalidRequest(
                f"region: {problem}; the catalog has {service_type} in {', '.join(sorted(urls))}.",
                "Set `region` in the request, or `region_name` in the connection.",
            )
        return region, urls[region]


def log_in(api: Api, auth: Auth, now: datetime) -> Login:
    url = f"{auth.auth_url.removesuffix('/v3')}/v3/auth/tokens"
    reply = api.send("POST", url, write=False, json={"auth": _credentials(auth)})
    if reply.status == 401:
        raise AccessDenied(
            reply.explain(reason_in(reply)),
            "Check the connection's credentials, their domain, and the user's role on the project.",
        )
    if reply.is_missing:
        raise InvalidRequest(reply.explain(reason_in(reply)), "Check that auth_url is Keystone's, version 3.")
    if not reply.response.is_success:
        raise reply.error(reason_in(reply))
    issued = reply.parse(_Issued).token
    token = reply.response.headers.get("X-Subject-Token")
    if not token:
        raise Transient(reply.explain("a login without a token"))
    api.redactor.learn(token)
    # Counted on our own clock, which need not agree with Keystone's.
    return Login(
        token, now + (issued.expires_at - issued.issued_at), issued.catalog, issued.user, issued.project
    )


def reason_in(reply: Reply) -> str:
    """Octavia answers {faultstring}; Keystone and Nova wrap {message} in a key that varies, or in none."""
    match reply.body:
        case {"faultstring": str(reason)} | {"message": str(reason)}:
            return reason
        case dict(body):
            return " ".join(str(part.get("message", "")) for part in body.values() if isinstance(part, dict))
    return ""


def _credentials(auth: Auth) -> dict[str, Any]:
    shared = _reference(auth.domain_id, auth.domain_name)
    user_domain = _reference(auth.user_domain_id, auth.user_domain_name)
    project_domain = _reference(auth.project_domain_id, auth.project_domain_name)
    user_domain = user_domain or shared or project_domain or {"id": "default"}
    user = _reference(auth.user_id, auth.username, domain=user_domain)
    if auth.application_credential_secret:
        credential = _reference(auth.application_credential_id, auth.application_credential_name, user=user)
        credential["secret"] = auth.application_credential_secret.get_secret_value()
        # The credential has its own project, and Keystone refuses a scope beside it.
        return {"identity": {"methods": ["application_credential"], "application_credential": credential}}
    user["password"] = auth.password and auth.password.get_secret_value()
    project = _reference(auth.project_id, auth.project_name, domain=project_domain or shared or user_domain)
    return {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": {"project": project}}


def _reference(id: str | None, name: str | None, **within: object) -> dict[str, Any]:
    """An id stands alone; a name is unique only within something."""
    if id:
        return {"id": id}
    return {"name": name, **within} if name else {}
