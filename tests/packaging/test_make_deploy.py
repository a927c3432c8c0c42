"""`make deploy`'s first step, with SAM's own reading of its options. AWS is the emulator, on loopback."""

import os
import shutil
import subprocess

import pytest

from outwait_cli.engine.timekeeping import VirtualTime
from outwait_sandbox.sandbox import STACK_NAME
from tests.packaging.lambda_host import ROOT
from tests.stack.deployed import EVERY_OPTION, Deployed
from tests.support.world import MONDAY_NOON

pytestmark = pytest.mark.packaging


@pytest.fixture(scope="module")
def aws():
    with Deployed(VirtualTime(MONDAY_NOON), EVERY_OPTION) as deployed, deployed.served() as variables:
        deployed.variables = variables
        yield deployed


@pytest.fixture
def make(aws, tmp_path):
    """Runs in a folder with a samconfig.toml of its own."""
    for name in ("Makefile", "template.yaml", "scripts", "layers", "requirements", ".tools"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "samconfig.toml", tmp_path)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    variables |= {**aws.variables, "HOME": str(tmp_path)}
    return lambda *words: subprocess.run(
        ["make", *words],
        cwd=tmp_path,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("parameters", ["TimeZone=Europe/Pariss", "TimeZone=UTC VpcSubnetIds=subnet-1"])
def test_a_bad_first_deploy_creates_nothing(make, aws, parameters):
    ran = make("deploy", f"PARAMETERS={parameters}")
    assert (ran.returncode, "Nothing was deployed." in ran.stderr, ran.stdout) == (2, True, "")
    stacks = aws.client("cloudformation").list_stacks()["StackSummaries"]
    assert [each["StackName"] for each in stacks] == [STACK_NAME]


def test_the_vpc_is_cleared_with_two_empty_values_but_not_with_one(make):
    both = make("check-deploy", f"STACK={STACK_NAME}", "PARAMETERS=VpcSubnetIds= VpcSecurityGroupIds=")
    assert (both.returncode, both.stderr) == (0, "")
    one = make("check-deploy", f"STACK={STACK_NAME}", "PARAMETERS=VpcSecurityGroupIds=")
    assert "with VpcSubnetIds set to subnet-1,subnet-2" in one.stderr


def test_samconfig_gives_the_parameters_and_the_region_unless_the_command_does(make, tmp_path):
    config = tmp_path / "samconfig.toml"
    config.write_text(config.read_text() + 'parameter_overrides = "TimeZone=Europe/Pariss"\n')
    assert "did you mean 'Europe/Paris'" in make("check-deploy").stderr
    assert make("check-deploy", "PARAMETERS=TimeZone=UTC").returncode == 0
    config.write_text(config.read_text() + 'region = "eu-west-1"\n')
    elsewhere = make("check-deploy", f"STACK={STACK_NAME}", "PARAMETERS=WakeHour=7")
    assert "a first deploy needs it" in elsewhere.stderr
