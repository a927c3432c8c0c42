"""Each test has a package of its own, whose code notes every time that it runs."""

import importlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from outwait_cli.lazy_import import lazy_import

SOURCE = """
import shelf
shelf.notes.runs.append(__name__)
shelf.notes.pause()
from shelf.slow.leaf import Leaf
ANSWER = 42
"""


@pytest.fixture
def notes(tmp_path, monkeypatch):
    package = tmp_path / "shelf" / "slow"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "__init__.py").write_text(SOURCE)
    (package / "leaf.py").write_text("class Leaf: ...")
    monkeypatch.syspath_prepend(tmp_path)
    shelf = importlib.import_module("shelf")
    shelf.notes = SimpleNamespace(runs=[], pause=lambda: None)
    yield shelf.notes
    for name in ("shelf", "shelf.slow", "shelf.slow.leaf"):
        sys.modules.pop(name, None)


def test_a_module_runs_once_and_only_when_a_name_is_read(notes):
    lazy_import("shelf.slow")
    import shelf.slow

    assert notes.runs == []
    assert (shelf.slow.ANSWER, hasattr(shelf.slow, "missing"), notes.runs) == (42, False, ["shelf.slow"])


def test_a_submodule_that_is_imported_first_is_the_one_that_the_package_uses(notes):
    slow = lazy_import("shelf.slow")
    from shelf.slow.leaf import Leaf

    assert slow.Leaf is Leaf


def test_a_module_that_is_loaded_already_is_left_alone(notes):
    loaded = importlib.import_module("shelf.slow")
    assert (lazy_import("shelf.slow") is loaded, loaded.ANSWER, notes.runs) == (True, 42, ["shelf.slow"])


def test_no_thread_sees_a_half_loaded_module(notes):
    slow, loading = lazy_import("shelf.slow"), threading.Event()

    def pause():
        loading.set()
        threading.Event().wait(0.1)

    notes.pause = pause
    with ThreadPoolExecutor() as pool:
        first = pool.submit(lambda: slow.ANSWER)
        assert loading.wait(60)
        assert (slow.ANSWER, first.result(), notes.runs) == (42, 42, ["shelf.slow"])


def test_every_module_that_the_command_puts_off_still_works():
    script = """
import outwait_cli.__main__ as command
for name in command._SELDOM_USED_MODULES:
    command.lazy_import(name)
import asyncio, httpx, subprocess, sys
from importlib.metadata import version
from outwait.providers.kubernetes.certificate_checks import NameOID, x509
subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "node")])
print(subject.rfc4514_string(), asyncio.run(asyncio.sleep(0, "slept")), httpx.URL("//bücher.example").netloc)
print(version("outwait")[0], subprocess.call([sys.executable, "-Sc", "raise SystemExit(3)"]))
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (ran.stderr, ran.stdout) == ("", "CN=node slept b'xn--bcher-kva.example'\n1 3\n")
