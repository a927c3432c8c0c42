"""Compute Engine's calls on managed instance groups, their templates, autoscalers and operations."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import httpx

from outwait_sandbox.clouds.base import SimulatedCloud
from outwait_sandbox.clouds.fleet import digest
from outwait_sandbox.clouds.gcp import groups_documents as documents
from outwait_sandbox.clouds.gcp import logins
from outwait_sandbox.clouds.gcp.documents import Json, scope_warning
from outwait_sandbox.clouds.gcp.errors import ApiError, invalid, not_found
from outwait_sandbox.clouds.gcp.groups import Groups
from outwait_sandbox.clouds.gcp.groups_state import Group, GroupOperation
from outwait_sandbox.clouds.gcp.masks import masked
from outwait_sandbox.clouds.gcp.state import GcpState

_PATH = re.compile(
    r"/compute/v1/projects/(?P<project>[^/]+)/(?P<scope>aggregated|global|(?:zones|regions)/[^/]+)/"
    r"(?P<collection>\w+)(?:/(?P<name>[^/]+)(?:/(?P<verb>\w+))?)?"
)
_MODES = ("ON", "OFF", "ONLY_SCALE_OUT", "ONLY_UP")
_LARGEST_PAGE = 500
_KEPT_OPERATIONS = 500

Route = re.Match[str]


class GroupsApi:
    def __init__(
        self, cloud: SimulatedCloud[GcpState], groups: Groups, admit: Callable[[str, str, str], None]
    ) -> None:
        """`admit` checks the rate quota and a permission."""
        self._cloud, self._groups, self._admit = cloud, groups, admit

    def answer(self, request: httpx.Request) -> httpx.Response | None:
        """None if the call is not one of these."""
        route = _PATH.fullmatch(request.url.path)
        if not route or not (found := self._handler(request.method, route)):
            return None
        state, (handler, permission) = self._cloud.state, found
        try:
            logins.check_bearer(state, self._cloud.now, request)
            if route["project"] not in state.projects:
                raise not_found(f"projects/{route['project']}")
            if route["scope"].removeprefix("zones/") in state.unreachable_zones:
                raise ApiError(503, "backendError", "The service is currently unavailable.")
            quota = "Reads" if self._cloud.is_read(request) else "Queries"
            self._admit(route["project"], quota, f"compute.{permission}")
            return httpx.Response(200, json=masked(handler(route, request), request.url.params.get("fields")))
        except ApiError as error:
            return error.response

    def _handler(
        self, method: str, route: Route
    ) -> tuple[Callable[[Route, httpx.Request], Json], str] | None:
        level, name = route["scope"].partition("/")[0], route["name"]
        match method, route["collection"], bool(name), route["verb"]:
            case "GET", "instanceGroupManagers", False, None if level == "aggregated":
                return self._list, "instanceGroupManagers.list"
            case "GET", "instanceGroupManagers", True, None:
                return lambda route, _: documents.manager(self._find(route)), "instanceGroupManagers.get"
            case "POST", "instanceGroupManagers", True, "listManagedInstances":
                return self._list_instances, "instanceGroupManagers.list"
            case "GET", "instanceGroupManagers", True, "listErrors":
                return self._list_errors, "instanceGroupManagers.list"
            case "POST", "instanceGroupManagers", True, "resize":
                return self._resize, "instanceGroupManagers.update"
            case "GET", "instanceTemplates", True, None:
                return self._template, "instanceTemplates.get"
            case "GET", "autoscalers", True, None:
                return self._autoscaler, "autoscalers.get"
            case "PATCH", "autoscalers", False, None:
                return self._patch_autoscaler, "autoscalers.update"
            case "GET", "operations", True, None if (
                level == "regions" or name in self._groups.state.operations
            ):
                return self._operation, f"{level.removesuffix('s')}Operations.get"
        return None

    def _find(self, route: Route, name: str | None = None) -> Group:
        wanted = route["project"], route["scope"], route["name"] if name is None else name
        for group in self._groups.state.by_name.values():
            if (group.project, group.scope, group.api_name) == wanted:
                return group
        raise not_found(f"{_parent(route)}/{route['collection']}/{wanted[2]}")

    def _page(self, items: list[Any], query: Mapping[str, str]) -> tuple[list[Any], Json]:
        asked, start = query.get("maxResults", "0"), query.get("pageToken", "0")
        if not asked.isdecimal() or int(asked) > _LARGEST_PAGE:
            raise invalid("maxResults", asked)
        if not start.isdecimal():
            raise invalid("pageToken", start)
        end = int(start) + min(int(asked) or _LARGEST_PAGE, self._cloud.state.page_size)
        return items[int(start) : end], {"nextPageToken": str(end)} if end < len(items) else {}

    def _list(self, route: Route, request: httpx.Request) -> Json:
        state, query = self._cloud.state, request.url.params
        down = state.unreachable_zones
        if down and not (state.partial_lists and query.get("returnPartialSuccess") == "true"):
            raise ApiError(503, "backendError", "The service is currently unavailable.")
        every = self._groups.state.by_name.values()
        groups, page = self._page(
            [it for it in every if it.project == route["project"] and it.location not in down], query
        )
        items: Json = {f"zones/{zone}": scope_warning("UNREACHABLE", f"zones/{zone}") for zone in down}
        for group in groups:
            scope = items.setdefault(group.scope, {"instanceGroupManagers": []})
            scope["instanceGroupManagers"].append(documents.manager(group))
        page |= {"unreachables": [f"zones/{zone}" for zone in down]} if down else {}
        return {"kind": "compute#instanceGroupManagerAggregatedList", "items": items, **page}

    def _list_instances(self, route: Route, request: httpx.Request) -> Json:
        items, page = self._page(documents.managed_instances(self._find(route)), request.url.params)
        return page | ({"managedInstances": items} if items else {})

    def _list_errors(self, route: Route, request: httpx.Request) -> Json:
        for unsupported in ("filter", "orderBy"):
            if unsupported in request.url.params:
                raise invalid(unsupported, request.url.params[unsupported], "It is not supported.")
        items, page = self._page(documents.errors(self._find(route)), request.url.params)
        return page | ({"items": items} if items else {})

    def _template(self, route: Route, _: httpx.Request) -> Json:
        path = f"{_parent(route)}/instanceTemplates/{route['name']}"
        group = self._groups.state.by_name.get(route["name"])
        # Autopilot's resources are hidden from the project's users.
        if not group or documents.template_path(group) != path or group.name.startswith("gk3-"):
            raise not_found(path)
        return documents.template(group)

    def _autoscaler(self, route: Route, _: httpx.Request) -> Json:
        group = self._find(route)
        if not group.autoscaler:
            raise not_found(f"{_parent(route)}/autoscalers/{route['name']}")
        return documents.autoscaler(group, group.autoscaler, self._cloud.now)

    def _operation(self, route: Route, _: httpx.Request) -> Json:
        operation = self._groups.state.operations.get(route["name"])
        if not operation or operation.parent != _parent(route):
            raise not_found(f"{_parent(route)}/operations/{route['name']}")
        return documents.operation(route["name"], operation, self._cloud.now)

    def _resize(self, route: Route, request: httpx.Request) -> Json:
        group, size = self._find(route), request.url.params.get("size", "")
        if not size.isdecimal():
            raise invalid("size", size, "Must be greater than or equal to 0")

        def check() -> None:
            is_autoscaled = group.autoscaler and group.autoscaler.is_on(self._cloud.now)
            if is_autoscaled and (group.is_regional or group.refuses_resize_if_autoscaled):
                which = "regional " if group.is_regional else ""
                message = f"Resizing of autoscaled {which}managed instance groups is not allowed."
                raise ApiError(412, "conditionNotMet", message)

        def change() -> None:
            self._cloud.log_effect(group.name, "resize", size)
            self._groups.resize(group, int(size))

        return self._operate(route, request, group, check, change)

    def _patch_autoscaler(self, route: Route, request: httpx.Request) -> Json:
        group = self._find(route, request.url.params.get("autoscaler", ""))
        if not (autoscaler := group.autoscaler):
            raise not_found(f"{_parent(route)}/autoscalers/{group.api_name}")
        try:
            policy = dict(json.loads(request.content)["autoscalingPolicy"])
        except (ValueError, KeyError, TypeError):
            raise ApiError(400, "required", "Required field 'autoscalingPolicy' not specified") from None
        mode = policy.get("mode", autoscaler.mode or "ON")

        def check() -> None:
            if "maxNumReplicas" not in policy:
                raise ApiError(
                    400, "required", "Required field 'autoscalingPolicy.maxNumReplicas' not specified"
                )
            if mode not in _MODES:
                raise invalid("autoscalingPolicy.mode", mode)

        def change() -> None:
            autoscaler.least, autoscaler.most = (
                policy.get("minNumReplicas", autoscaler.least),
                policy["maxNumReplicas"],
            )
            self._cloud.log_effect(group.name, "pin" if mode == "OFF" else "unpin", mode)
            self._groups.set_mode(group, mode)

        return self._operate(route, request, group, check, change)

    def _operate(
        self,
        route: Route,
        request: httpx.Request,
        group: Group,
        check: Callable[[], None],
        change: Callable[[], None],
    ) -> Json:
        state, now, request_id = self._groups.state, self._cloud.now, request.url.params.get("requestId")
        if group.forbidden:
            raise ApiError(
                403,
                "forbidden",
                f"Required 'compute.{route['collection']}.update' permission for '{group.name}'",
            )
        for name, earlier in state.operations.items() if request_id else ():
            if earlier.request_id == request_id:
                return documents.operation(name, earlier, now)
        check()
        if not group.operation_error:
            change()
        state.operations_made += 1
        name = f"operation-{now.timestamp() * 1000:.0f}-{digest('group', state.operations_made)[:13]}"
        target, verb = documents.link(group, route["collection"]), route["verb"] or "patch"
        state.operations[name] = GroupOperation(
            _parent(route), target, verb, request_id, now, group.operation_error
        )
        if len(state.operations) > _KEPT_OPERATIONS:
            del state.operations[next(iter(state.operations))]
        return documents.operation(name, state.operations[name], now)


def _parent(route: Route) -> str:
    return f"projects/{route['project']}/{route['scope']}"
