"""Each invocation of the first release's handlers: what it stored, sent to the clouds and answered.

Playing a tape under the real state machines, and handing over to today's handlers, is an upgrade at that
moment. docs/contributing.md says how to record the tapes again.
"""

import json
import lzma
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx

from outwait.lifecycle.record import FORMAT
from tests.support.world import World

FILE = Path(__file__).with_name("tapes.json.xz")


@cache
def tapes():
    """By the name of the story."""
    return json.loads(lzma.decompress(FILE.read_bytes()))


def is_write(request):
    """A stop or start on any of the three clouds, alone or in a batch."""
    text = f"{request.method} {request.url.path} {request.content.decode()}"
    return bool(re.search(r"POST \S*/(stop|start|action)\b|Action=(Stop|Start)Instances", text))


def play(world, story, invocations=None):
    """Run the story, with the release answering this many invocations (by default all), and then upgrade."""
    remaining = tapes()[story.__name__][:invocations]
    login = {}

    def send(request):
        """OpenStack's tokens are random, so the recorded one gives way to that of the replayed login."""
        if "x-auth-token" in request.headers:
            request.headers.update(login)
        if token := world.clouds.handle(request).headers.get("x-subject-token"):
            login["x-auth-token"] = token

    def run_function(function, event):
        if not remaining:
            return world.run_function(function, event)
        recorded = remaining.pop(0)
        assert (function, world.time.now().isoformat()) == (recorded["function"], recorded["at"])
        for key, body in recorded["stored"].items():
            before = world.store.get(key)
            assert world.store.swap(key, before.version if before else 0, body)
        for request in recorded["sent"]:
            with suppress(httpx.TransportError):
                send(httpx.Request(**request))
        return recorded["reply"]

    world.engine.run_function = run_function
    story(world)
    assert not remaining, "the story no longer matches its tape"


def record(story):
    assert FORMAT == 1, "put the first release on PYTHONPATH"
    tape, sent = [], []

    def send(request):
        content = request.read().decode()
        # OpenStack accepts a write only with a token that it has issued.
        if is_write(request) or request.url.path.endswith("/auth/tokens"):
            headers = dict(request.headers)
            sent.append(
                {"method": request.method, "url": str(request.url), "headers": headers, "content": content}
            )
        return world.clouds.handle(request)

    def run_function(function, event):
        before, moment = set(world.store.scan("")), world.time.now().isoformat()
        reply = world.run_function(function, event)
        stored = {each.key: each.body for each in world.store.scan("") if each not in before}
        tape.append({"function": function, "at": moment, "stored": stored, "sent": sent[:], "reply": reply})
        sent.clear()
        return reply

    with World(transport=httpx.MockTransport(send)) as world:
        world.engine.run_function = run_function
        story(world)
    return tape


if __name__ == "__main__":
    from stories import STORIES

    FILE.write_bytes(lzma.compress(json.dumps({each.__name__: record(each) for each in STORIES}).encode()))
