"""--local runs each request in a thread, so nothing that they share may be built at its first use."""

import importlib
import pkgutil
import subprocess
import sys

from pydantic import BaseModel

import outwait as layer


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


def test_every_model_is_built_when_its_module_is_imported():
    """A new process shows this, since other tests have used, and so built, the models of this one."""
    script = "from tests.cli.test_threads import unbuilt_models; print(unbuilt_models())"
    root = __file__.rpartition("tests")[0]
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root).strip() == "[]"


def unbuilt_models():
    for module in pkgutil.walk_packages(layer.__path__, "outwait."):
        importlib.import_module(module.name)
    ours = [model for model in descendants(BaseModel) if model.__module__.startswith("outwait.")]
    assert len(ours) > 50
    return [model.__name__ for model in ours if not model.__pydantic_complete__]
