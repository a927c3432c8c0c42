"""Modules that are slow to load, and that libraries import for features which the command seldom uses.

importlib's own LazyLoader can't put them off, since a library's `import` statement is enough to set it off.
"""

import sys
import threading
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


def lazy_import(name: str) -> ModuleType:
    """Register the module as imported, and run its code only when something first reads one of its names.

    Importing a submodule does not count as that, so it suits only packages whose users go through the top.
    """
    if name in sys.modules:
        return sys.modules[name]
    spec = find_spec(name)
    if spec is None or (loader := spec.loader) is None:
        raise ModuleNotFoundError(name)
    module, lock, has_begun = module_from_spec(spec), threading.RLock(), False

    def load_and_get(attribute: str) -> Any:
        nonlocal has_begun
        # Other threads wait here until the module is whole.
        with lock:
            # Every `from` statement asks for `__path__`, only to learn whether this is a package.
            if not has_begun and attribute != "__path__":
                has_begun = True
                loader.exec_module(module)
        return object.__getattribute__(module, attribute)

    vars(module)["__getattr__"] = load_and_get
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module
