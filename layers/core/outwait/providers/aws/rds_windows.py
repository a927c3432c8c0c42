"""A database's backup and maintenance windows, which RDS gives in UTC."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from outwait.members import Upkeep

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_A_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
# A daily window reads "03:00-03:30", and a weekly one "sun:05:00-sun:05:30".
_BEGINNING = re.compile(rf"(?:({'|'.join(_DAYS)}):)?(\d\d):(\d\d)-")


def windows_of(database: Mapping[str, Any]) -> Iterator[Upkeep]:
    backup = database.get("PreferredBackupWindow") if database.get("BackupRetentionPeriod") else None
    for name, hours, loss in (
        ("backup window", backup, "its daily backup is missed"),
        ("maintenance window", database.get("PreferredMaintenanceWindow"), "its updates are put off"),
    ):
        if found := _BEGINNING.match((hours or "").lower()):
            day, hour, minute = found.groups()
            offset = timedelta(days=_DAYS.index(day or "mon"), hours=int(hour), minutes=int(minute))
            yield Upkeep(name, f"{hours} UTC", loss, _A_MONDAY + offset, timedelta(days=7 if day else 1))
