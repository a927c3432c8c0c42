import pytest

from tests.aws.databases import DatabaseTier
from tests.support.one_tier import LABELS, OneTier


class GroupTier(OneTier):
    """A cluster whose one tier selects Auto Scaling groups."""

    def __init__(self, world):
        super().__init__(world, "aws")
        self.tier["kind"] = "asg"

    def add(self, name="web", sizes=(2, 6, 3), **fields):
        least, most, desired = sizes
        fields["tags"] = LABELS | fields.get("tags", {})
        return self.cloud.add_group(name, min_size=least, max_size=most, desired=desired, **fields)

    def apply(self, **fields):
        if "names" in fields:
            self.tier.pop("tags", None)
        return super().apply(**fields)

    def asleep(self, *arguments, **fields):
        group = self.add(*arguments, **fields)
        self.apply()
        self.ok("hibernate")
        return group

    def resizes(self, name="web"):
        return [effect.detail for effect in self.cloud.effects if effect.resource == name]


@pytest.fixture
def dev(world):
    return OneTier(world, "aws")


@pytest.fixture
def groups(world):
    return GroupTier(world)


@pytest.fixture
def rds(world):
    return DatabaseTier(world)
