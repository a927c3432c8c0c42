import pytest

from outwait.clusters.kinds import KINDS
from tests.kinds.adapter import adapter_of, registered
from tests.kinds.shop import Shop
from tests.kinds.toys import KINDS as TOY_KINDS
from tests.kinds.toys import Toys

# `make test` runs the whole suite on one kind with sizes and one without. It runs the other kinds only in the
# tests that are decorated with `quick_for_every_kind`, and leaves the rest to `make test-large`.
_QUICK = ("aws/asg", "gcp/vm")


@pytest.fixture(
    params=[pytest.param(name, marks=() if name in _QUICK else pytest.mark.large) for name in registered()]
)
def kind(request, world):
    """Each registered kind's adapter, on an empty cloud."""
    return adapter_of(request.param)(world, request.param.partition("/")[0])


@pytest.fixture
def shop(kind):
    return Shop(kind)


@pytest.fixture
def toys(world, monkeypatch):
    """The provider `toy`, registered for one test."""
    monkeypatch.setitem(KINDS, "toy", TOY_KINDS)
    return Toys.of(world.services)
