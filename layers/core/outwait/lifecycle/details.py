"""A base for the model of what an operation stores with each write."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel

from outwait.lifecycle.decisions import Act
from outwait.lifecycle.record import WHOLE, Attempt


class Details(BaseModel):
    """Later releases read what this one stored, so never rename a field, and give a new one a default."""

    # The fields that say how things stood before the write. They become the step's `baseline`.
    baseline: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, write: Attempt | Act) -> Self:
        return cls.model_validate(write.details_of(WHOLE) if isinstance(write, Act) else write.details)

    def step(self, action: str, description: str, **options: Any) -> Act:
        """The decision to send this write. Only the fields that were given are stored."""
        details = self.model_dump(mode="json", exclude_unset=True)
        baseline = {name: details.pop(name) for name in self.baseline}
        return Act(action, description, details, baseline=baseline, **options)
