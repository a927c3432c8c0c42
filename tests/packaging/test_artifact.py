"""What `sam build` made."""

import subprocess
from importlib.metadata import distributions
from importlib.util import cache_from_source
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from samtranslator.yaml_helper import yaml_parse

from outwait_cli.engine.functions import FOLDERS
from tests.packaging.lambda_host import BUILD, LAYER, PYTHON, ROOT, lambda_environment

pytestmark = pytest.mark.packaging

# Of a function with its layers, unzipped.
LARGEST_PACKAGE = 250 * 1024 * 1024
ELF_MACHINES = {"x86_64": 62, "arm64": 183}


def in_lambda(code):
    ran = subprocess.run([PYTHON, "-c", code], env=lambda_environment(), cwd=BUILD, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    return ran.stdout.decode().split()


def test_a_function_holds_only_its_handler():
    for function in FOLDERS:
        assert [file.name for file in (BUILD / function).iterdir()] == ["app.py"]


def test_the_layer_holds_what_its_code_needs_and_nothing_of_the_command_line_or_the_sandbox():
    built = {canonicalize_name(each.name): each for each in distributions(path=[str(LAYER)])}
    lines = (ROOT / "requirements" / "layer.in").read_text().splitlines()
    needed = [line for line in lines if not line.startswith("#")]
    in_lambda_runtime = {"python_version": "3.13", "sys_platform": "linux", "extra": ""}
    for name in needed:
        for requirement in map(Requirement, built[name].requires or ()):
            if not requirement.marker or requirement.marker.evaluate(in_lambda_runtime):
                needed.append(canonicalize_name(requirement.name))
    assert set(needed) == set(built)
    owned = {file.parts[0] for each in built.values() for file in each.files}
    assert {path.name for path in LAYER.iterdir()} - owned == {"outwait", "__pycache__"}
    assert sum(file.stat().st_size for file in LAYER.rglob("*")) < LARGEST_PACKAGE


def test_the_built_template_has_no_yaml_alias_which_cloudformation_would_refuse():
    events = yaml.parse((BUILD / "template.yaml").read_text())
    assert not any(isinstance(event, yaml.AliasEvent) for event in events)


def test_the_layer_has_the_versions_that_the_tests_run_on():
    tested = {line.partition(" ")[0] for line in (ROOT / "requirements/dev.txt").read_text().splitlines()}
    assert set((ROOT / "layers/core/requirements.txt").read_text().split()) <= tested


def test_every_module_loads_with_the_layer_alone():
    modules = [
        ".".join(file.relative_to(LAYER).with_suffix("").parts).removesuffix(".__init__")
        for file in (LAYER / "outwait").rglob("*.py")
    ]
    assert len(modules) > 50
    in_lambda(f"import {', '.join(modules)}")


def test_the_layer_has_its_own_zone_data():
    code = "import zoneinfo, tzdata; print(zoneinfo.TZPATH, zoneinfo.ZoneInfo('Asia/Tokyo'), tzdata.__file__)"
    assert in_lambda(code) == ["()", "Asia/Tokyo", str(LAYER / "tzdata" / "__init__.py")]


def test_every_module_has_bytecode_that_survives_zipping():
    for source in LAYER.rglob("*.py"):
        compiled = Path(cache_from_source(source)).with_name(f"{source.stem}.cpython-313.pyc")
        # PEP 552's flags: based on a hash, which is not checked.
        assert compiled.read_bytes()[4] == 0b01, source


def test_binaries_match_the_functions_architecture_and_runtime():
    template = yaml_parse((BUILD / "template.yaml").read_text())
    (architecture,) = template["Globals"]["Function"]["Architectures"]
    assert template["Globals"]["Function"]["Runtime"] == "python3.13"
    binaries = list(LAYER.rglob("*.so"))
    assert binaries
    for binary in binaries:
        header = binary.read_bytes()[:20]
        assert (header[:4], header[18]) == (b"\x7fELF", ELF_MACHINES[architecture]), binary
        assert ".abi3." in binary.name or ".cpython-313-" in binary.name
