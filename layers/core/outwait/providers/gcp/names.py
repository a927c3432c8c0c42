"""Google Cloud's names, as selectors write them."""

import re
from typing import Annotated

from pydantic import AfterValidator

from outwait.fields import Text, matching, quoted
from outwait.selection import Present, or_present


def _label_text(text: str) -> str:
    """Google allows no other characters in a label, so none can change the meaning of a filter."""
    if not re.fullmatch(r"[\w-]{1,63}", text) or text != text.lower():
        raise ValueError(
            f"{quoted(text)} cannot be in a label; use up to 63 lowercase letters, digits, _ and -"
        )
    return text


LabelText = Annotated[Text, AfterValidator(_label_text)]
LabelValue = Annotated[str | Present, *or_present(LabelText)]
ProjectId = Annotated[
    Text,
    matching(
        r"(?:[-a-z0-9.]+:)?[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?",
        "give the project's id, such as acme-dev, and not its display name",
    ),
]
InfraId = Annotated[
    Text,
    matching(r"[a-z][-a-z0-9]{0,40}", "give infraID from the installer's metadata.json, such as dev-x7k2p"),
]
Location = Annotated[
    Text,
    matching(
        r"[a-z]+-[a-z]+[0-9]+(?:-[a-z0-9]+)?", "give a region or zone, such as europe-west1 or europe-west1-b"
    ),
]
ClusterName = Annotated[
    Text, matching(r"[a-z](?:[-a-z0-9]{0,38}[a-z0-9])?", "give the GKE cluster's name alone, such as search")
]


def is_named_by_gke(group: str) -> bool:
    """Whether a managed instance group has a name that GKE gives to its own. Autopilot's begin with gk3."""
    return re.fullmatch(r"gk[e3]-.+-grp", group) is not None
