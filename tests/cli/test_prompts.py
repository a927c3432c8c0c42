"""A profile that asks for an MFA code, with --local, in a real terminal."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios

import httpx
import pytest

from outwait.clock import SystemClock
from outwait_sandbox.clouds.catalog import Clouds
from outwait_sandbox.clouds.server import serve

PROMPT = b"Enter MFA code for arn:aws:iam::111111111111:mfa/me: "
PROFILES = """
[profile keys]
aws_access_key_id = made-up
aws_secret_access_key = made-up
[profile work]
source_profile = keys
role_arn = arn:aws:iam::111111111111:role/work
mfa_serial = arn:aws:iam::111111111111:mfa/me
"""
ASSUMED = """<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>made-up</AccessKeyId><SecretAccessKey>made-up</SecretAccessKey>
<SessionToken>made-up</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>"""
TIERS = [{"provider": "aws", "region": "eu-west-1", "tags": {"app": "shop"}}]


class Terminal:
    def __init__(self, command, environment):
        self.keyboard, self.device = pty.openpty()
        streams = {"stdin": self.device, "stdout": self.device, "stderr": self.device}
        self.process = subprocess.Popen(command, env=environment, start_new_session=True, **streams)
        self.screen = b""

    def read(self, seconds):
        """False if nothing more came for so long."""
        if is_ready := bool(select.select([self.keyboard], [], [], seconds)[0]):
            self.screen += os.read(self.keyboard, 65536)
        return is_ready


@pytest.fixture
def prompted(outwait, save):
    """`cluster apply` of two clusters, once it has prompted. Gives its terminal, and the calls to STS."""
    clouds, logins = Clouds(SystemClock()), []
    clouds.seed()

    def sts(request):
        logins.append(request.content)
        return httpx.Response(200, text=ASSUMED)

    with serve(clouds.aws.handle) as origin, serve(sts) as sts_origin:
        save("connections.json", json.dumps({"aws": {"default": clouds.aws.connection(origin)}}))
        save("clusters.yaml", [{"name": name, "tiers": TIERS} for name in ("one", "two")])
        environment = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name} | {
            "AWS_CONFIG_FILE": save("config", PROFILES),
            "AWS_PROFILE": "work",
            "AWS_ENDPOINT_URL_STS": sts_origin,
            "TERM": "xterm",
            "TTY_INTERACTIVE": "1",
        }
        # The first terminal that a new session opens becomes its /dev/tty, on which boto3 prompts.
        script = "import os; open(os.ttyname(0), 'rb+', 0); from outwait_cli.main import main; main()"
        arguments = ["cluster", "apply", "clusters.yaml", "--local", "--connections", "connections.json"]
        terminal = Terminal([sys.executable, "-c", script, *arguments], environment)
        try:
            while PROMPT not in terminal.screen:
                assert terminal.read(60), terminal.screen
            yield terminal, logins
        finally:
            terminal.process.kill()
            terminal.process.wait()
            os.close(terminal.keyboard)
            os.close(terminal.device)


def test_the_prompt_stays_on_the_screen_and_comes_once(prompted):
    terminal, logins = prompted
    # A spinner would be drawn four times in this second.
    terminal.read(1)
    assert terminal.screen.endswith(PROMPT)

    os.write(terminal.keyboard, b"123456\n")
    while terminal.screen.count(b"SUCCEEDED") < 2:
        assert terminal.read(60), terminal.screen
    assert (terminal.screen.count(PROMPT), [b"TokenCode=123456" in login for login in logins]) == (1, [True])


@pytest.mark.large
def test_ctrl_c_at_the_prompt_exits_and_turns_echo_back_on(prompted):
    terminal, _ = prompted
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.process.wait(timeout=60) == 130
    assert termios.tcgetattr(terminal.keyboard)[3] & termios.ECHO
