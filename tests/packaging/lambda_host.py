"""A function that `sam build` made, run by AWS's own runtime client against a Runtime API on loopback."""

import json
import queue
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import httpx

from outwait_sandbox.clouds.server import serve

ROOT = Path(__file__).parents[2]
BUILD = ROOT / ".aws-sam" / "build"
LAYER = BUILD / "CoreLayer" / "python"
# An environment with no packages, so that a function finds only what was built.
PYTHON = ROOT / ".tools" / "python3.13" / "bin" / "python"
RUNTIME_CLIENT = ROOT / ".tools" / "lambda-runtime"

_TIMEOUT_SECONDS = 120


class FunctionError(Exception):
    """The function raised, failed to load or died."""


def lambda_environment():
    """As in Lambda, the code is read-only. The host's zone data is hidden too."""
    return {
        "PYTHONPATH": f"{LAYER}:{RUNTIME_CLIENT}",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONTZPATH": "",
        "LANG": "en_US.UTF-8",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


class LambdaHost:
    """One container. Its process starts on the first `invoke`, which is therefore a cold start.

    with LambdaHost("StartOperation", {"OUTWAIT_STATE_DIR": ...}) as host:
        reply = host.invoke(event)
    """

    def __init__(self, function, variables, folder=None):
        """`function` is a logical id of template.yaml, unless `folder` holds some other app.py."""
        self.function, self.variables, self._folder = function, variables, folder or BUILD / function
        self.process = None
        # When it had loaded and first asked for an event, by `time.perf_counter`.
        self.ready_at = None
        self._events, self._replies = queue.Queue(), queue.Queue()
        self._cleanup = ExitStack()

    def __enter__(self):
        self._output = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory())) / "output"
        self._origin = self._cleanup.enter_context(serve(self._runtime_api))
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
        self._events.put(None)
        self._cleanup.close()

    @property
    def output(self):
        """All that the function has written to stdout and stderr."""
        return self._output.read_text()

    def invoke(self, event):
        self.process = self.process or self._start()
        self._events.put(event)
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                outcome, body = self._replies.get(timeout=0.2)
            except queue.Empty:
                continue
            if outcome == "error":
                raise FunctionError(f"{self.function}: {body}")
            return body
        raise FunctionError(f"{self.function} gave no reply:\n{self.output}")

    def _start(self):
        own = {
            "AWS_LAMBDA_RUNTIME_API": self._origin.removeprefix("http://"),
            "AWS_LAMBDA_FUNCTION_NAME": self.function,
            "LAMBDA_TASK_ROOT": str(self._folder),
        }
        with self._output.open("w") as output:
            return subprocess.Popen(
                [PYTHON, "-m", "awslambdaric", "app.handler"],
                cwd=self._folder,
                env={**lambda_environment(), **own, **self.variables},
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def _runtime_api(self, request):
        last_segment = request.url.path.rpartition("/")[2]
        if last_segment != "next":
            self._replies.put((last_segment, json.loads(request.content)))
            return httpx.Response(202, json={"status": "OK"})
        self.ready_at = self.ready_at or time.perf_counter()
        event = self._events.get()
        headers = {
            "Lambda-Runtime-Aws-Request-Id": str(uuid.uuid4()),
            "Lambda-Runtime-Deadline-Ms": str(int((time.time() + _TIMEOUT_SECONDS) * 1000)),
            "Lambda-Runtime-Invoked-Function-Arn": f"arn:aws:lambda:us-east-1:0:function:{self.function}",
        }
        return httpx.Response(200, json=event, headers=headers)
