"""Tags as EC2 and Auto Scaling list them and filter by them."""

from collections.abc import Callable, Mapping
from typing import Any

from outwait.selection import WantedTags


def tags_of(resource: Mapping[str, Any]) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in resource.get("Tags", ())}


def tag_filters(wanted: WantedTags, escape: Callable[[str], str] = str) -> list[dict[str, Any]]:
    """`escape` is for a service that reads wildcards in a filter's values."""
    return [
        {"Name": f"tag:{key}", "Values": [escape(value)]}
        if isinstance(value, str)
        else {"Name": "tag-key", "Values": [escape(key)]}
        for key, value in wanted.items()
    ]
