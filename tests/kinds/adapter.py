"""How a kind of member joins the suite that runs against every kind.

Subclass `Adapter` in `adapters/<provider>.py`, and list it in that module's `ADAPTERS` under the kind's name.
An adapter acts on the simulated cloud as a person would, and judges by the simulator's state, never through
Outwait's own client.
"""

import importlib
import importlib.util
from abc import ABC, abstractmethod

import pytest

from outwait.clusters.kinds import KINDS, selector_model
from outwait.members import MemberSelector


class Adapter(ABC):
    # What a Fault's `on` needs to strike the kind's lists, and its writes.
    reads: str
    writes: str
    # The error of a hibernate in which one member is refused.
    refusal = "AccessDenied"
    # How far a read may lag. It must be less than the kind's visibility window.
    lag_seconds = 20
    # Selectors that would match a whole account or project, each complete in every other way.
    too_wide: tuple[dict, ...]

    def __init__(self, world, provider):
        self.world = world
        self.cloud = getattr(world.clouds, provider)

    @abstractmethod
    def add(self, name, group):
        """Add a member that is awake and that `selector(group)` selects. Settings should differ by member."""

    @abstractmethod
    def selector(self, group): ...

    def by_names(self, names):
        """A selector with `names`. Override it if the kind has that field."""
        raise NotImplementedError

    def by_presence(self, tag):
        """A selector with {tag: {present: true}}. Override it if the kind selects by tags with values."""
        raise NotImplementedError

    @abstractmethod
    def is_awake(self, name):
        """Ready for use, and not merely on its way there."""

    @abstractmethod
    def is_asleep(self, name): ...

    def settings(self, name):
        """All that a wake must restore, in any form that compares. A machine has none."""
        return ()

    @abstractmethod
    def put_to_sleep(self, name): ...

    def resize(self, name, size):
        """Give the member that size and the least bounds that allow it. Override it if the kind has sizes."""
        raise NotImplementedError

    def size(self, name):
        raise NotImplementedError

    @abstractmethod
    def mark(self, name, mark):
        """Give it that tag, with an empty value if the provider allows one."""

    @abstractmethod
    def delete(self, name): ...

    @abstractmethod
    def refuse_writes(self, name, refuses=True): ...

    def written(self, name):
        """The writes to the member that the cloud accepted, in order."""
        return [(effect.action, effect.detail) for effect in self.cloud.effects if effect.resource == name]


def registered():
    """Each kind of member, as "provider/kind". Gates have no members, so their providers test them."""
    return [
        f"{provider}/{kind}"
        for provider, kinds in KINDS.items()
        for kind in kinds
        if issubclass(selector_model(provider, kind), MemberSelector)
    ]


quick_for_every_kind = pytest.mark.parametrize("kind", registered(), indirect=True)


def adapter_of(name):
    provider, kind = name.split("/")
    module = f"tests.kinds.adapters.{provider}"
    adapters = importlib.import_module(module).ADAPTERS if importlib.util.find_spec(module) else {}
    if kind not in adapters:
        pytest.fail(
            f"The kind {name} is registered, but has no adapter. Subclass Adapter (tests/kinds/adapter.py) "
            f"in tests/kinds/adapters/{provider}.py, and list it in ADAPTERS as {kind!r}.",
            pytrace=False,
        )
    return adapters[kind]
