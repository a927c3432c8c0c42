"""What OpenShift needs of a cluster's sleep, on any cloud."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from outwait.clock import rfc3339
from outwait.members import Delay, Member

# OpenShift replaces its bootstrap certificates within a day, and may not come back if stopped before.
_FIRST_CERTIFICATE_ROTATION = timedelta(hours=25)


def first_rotation(machines: Sequence[Member], now: datetime) -> Delay | None:
    """A cluster is as old as its oldest machine."""
    installed = min((machine.created_at for machine in machines if machine.created_at), default=None)
    if installed is None or now >= (rotated := installed + _FIRST_CERTIFICATE_ROTATION):
        return None
    return Delay(
        rotated,
        "left running for OpenShift's first certificate rotation",
        "It is under 25 hours old. OpenShift may need its certificates approved by hand if it sleeps before "
        f"its first certificate rotation, due by {rfc3339(rotated)}.",
    )
