"""One request on its way through a simulated OpenStack service."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import httpx

from outwait_sandbox.clouds.openstack.state import OpenStackState


class Refusal(Exception):
    """An error reply. Each service wraps it in its own envelope."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


@dataclass(frozen=True)
class Exchange:
    request: httpx.Request
    request_id: str
    state: OpenStackState
    now: datetime
    log_effect: Callable[[str, str, str], None]

    @property
    def origin(self) -> str:
        return f"{self.request.url.scheme}://{self.request.url.netloc.decode()}"

    def body(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.request.content))
        except (ValueError, TypeError):
            raise Refusal(400, "Malformed request body") from None

    def page(self, ids: list[str]) -> tuple[list[str], bool]:
        """The ids that `marker` and `limit` ask for, and whether they fill the page."""
        query = self.request.url.params
        marker = query.get("marker")
        if marker and marker not in ids:
            raise Refusal(400, f"marker [{marker}] not found")
        start = ids.index(marker) + 1 if marker else 0
        limit = min(int(query.get("limit", self.state.page_size)), self.state.page_size)
        page = ids[start : start + limit]
        return page, len(page) == limit
