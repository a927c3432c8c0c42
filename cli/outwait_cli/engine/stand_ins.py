"""Sparing the command the time to load modules that ministack imports, and that --local has no use for."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            raise AttributeError(name)
        return getattr(importlib.import_module(self.__name__), name)


@contextmanager
def stand_in_for(name: str) -> Iterator[ModuleType]:
    """Imports in the block get an empty module, which loads the real one if it is used afterwards.

    A module that is loaded already is given as it is.
    """
    stand_in = _StandIn(name)
    try:
        yield sys.modules.setdefault(name, stand_in)
    finally:
        if sys.modules[name] is stand_in:
            del sys.modules[name]
