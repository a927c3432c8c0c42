"""Servers that never finish, or send too much. Those with sockets listen on loopback."""

import gzip
import itertools
import socketserver
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache

import boto3
import httpx
import pytest
import trustme

from outwait import paging
from outwait.clock import SystemClock
from outwait.context import Context
from outwait.errors import OutcomeUnknown
from outwait.http import HttpClients, Tls
from outwait.limits import MIB, MOST_REPLY_BYTES
from outwait.providers.aws.client import Ec2
from outwait.providers.aws.connection import AwsConnection
from outwait.transport import SECONDS_LEFT
from outwait_sandbox.clouds.faults import Fault
from outwait_sandbox.clouds.server import serve
from tests.support.one_tier import OneTier, code

OK = b"HTTP/1.1 200 OK\r\n"
BOMB = gzip.compress(b" " * 2 * MOST_REPLY_BYTES, 1)


@contextmanager
def raw_server(*replies, authority=None):
    """Answer with each reply in turn, and then with the last. Yields the origin and the sizes sent."""
    turns, sent = itertools.chain(replies, itertools.repeat(replies[-1])), []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                while request := self.request.recv(65536):
                    if b" HTTP/1.1\r\n" in request:
                        for part in next(turns)():
                            self.request.sendall(part)
                            sent.append(len(part))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        if authority:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(tls)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if authority else ''}://127.0.0.1:{server.server_address[1]}", sent
        finally:
            server.shutdown()


def dripping(start, drop=b" "):
    def reply():
        yield start
        # It ends after 20 s, so that a client without a limit fails the test instead of hanging it.
        for _ in range(400):
            threading.Event().wait(0.05)
            yield drop

    return reply


@cache
def real_session():
    return boto3.Session("made-up", "made-up", region_name="eu-west-1")


@pytest.fixture(params=["aws", "gcp"])
def dev(request, world):
    dev = OneTier(world, request.param)
    dev.add("a")
    dev.apply()
    return dev


@pytest.mark.parametrize("library", ["httpx", "boto3"])
@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(dripping(OK + b"X-Slow: "), id="headers"),
        pytest.param(dripping(OK + b"Content-Length: 9999\r\n\r\n"), id="body"),
        pytest.param(dripping(OK + b"Connection: close\r\n\r\n"), id="body of no length"),
        pytest.param(dripping(b"", b"HTTP/1.1 100 Continue\r\n\r\n"), id="interim replies"),
    ],
)
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_dripping_reply_to_a_write_is_cut_on_a_reused_connection(
    world, monkeypatch, tmp_path, scheme, library, reply
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    tls = Tls(ca=authority.cert_pem.bytes().decode())
    services = replace(world.services, clock=SystemClock(), http=HttpClients(), aws_session=real_session)
    context = Context(services, 120)
    left = iter(())
    context.seconds_for_calls = lambda: next(left, 100)

    with raw_server(
        lambda: [OK + b"Content-Length: 4\r\n\r\n<a/>"],
        reply,
        authority=authority if scheme == "https" else None,
    ) as (origin, sent):
        connection = AwsConnection(endpoint=origin)
        ec2, api = Ec2(connection, "eu-west-1", context), context.api("Acme", connection, tls)

        def write():
            if library == "httpx":
                return api.send("POST", origin)
            return ec2.call(lambda client: client.stop_instances(InstanceIds=["i-1"]), write=True)

        write()
        # There is time to begin. After that the clock stands still, so only the watchdog can end the call.
        left = itertools.chain([100], itertools.repeat(0.2))
        with pytest.raises(OutcomeUnknown, match="time ran out"):
            write()
        assert len(sent) < 400


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(lambda: [OK + b"Content-Length: 209715200\r\n\r\n", *[b" " * MIB] * 200], id="plain"),
        pytest.param(
            lambda: [OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(BOMB), BOMB],
            id="gzip",
        ),
    ],
)
@pytest.mark.parametrize("provider", ["aws", "aiven"])
def test_a_huge_reply_is_refused_unread(world, provider, reply):
    OneTier(world, "aws").apply()
    world.services = replace(world.cold_services(), http=HttpClients(), aws_session=real_session)
    requests = {
        "aws": {"operation": "cluster.hibernate", "name": "dev"},
        "aiven": {
            "operation": "aiven.vpc.get",
            "project": "acme",
            "cloud_name": "aws-eu-west-1",
            "network_cidr": "10.0.0.0/24",
        },
    }
    with raw_server(reply) as (origin, sent):
        world.connections[provider]["default"]["endpoint"] = origin
        error = world.run(requests[provider])["error"]
    assert (error["code"], "more than 16 MiB" in error["message"]) == ("ProviderFailed", True)
    assert sum(sent) < 100 * MIB


def endless_page(provider, number):
    if provider == "gcp":
        return httpx.Response(200, json={"nextPageToken": f"t{number}"})
    return httpx.Response(200, text=f"<R><reservationSet/><nextToken>t{number}</nextToken></R>")


def list_with(dev, answer):
    usual, numbers = dev.world.transport.handler, itertools.count()

    def handle(request):
        is_list = "aggregated" in request.url.path or b"DescribeInstances" in request.read()
        return answer(next(numbers)) if is_list else usual(request)

    dev.world.transport.handler = handle


class Skewed:
    """The world's clock, plus the time that slow replies have taken."""

    def __init__(self, time):
        self.time, self.seconds = time, 0

    def now(self):
        return self.time.now() + timedelta(seconds=self.seconds)


def test_endless_paging_ends_within_seconds_of_the_runs_deadline(dev):
    clock = dev.world.services.clock = Skewed(dev.world.time)

    def slow_page(number):
        clock.seconds += 1
        return endless_page(dev.cloud.provider, number)

    list_with(dev, slow_page)
    assert (code(dev.run("hibernate", timeout="5s")), clock.seconds <= 10) == ("TimedOut", True)


def test_a_dripping_body_ends_within_seconds_of_the_runs_deadline(world):
    dev = OneTier(world, "gcp")
    dev.apply()
    clock = world.services.clock = Skewed(world.time)

    def drops():
        for _ in range(1000):
            clock.seconds += 2
            yield b" "

    list_with(dev, lambda _: httpx.Response(200, content=drops()))
    assert (code(dev.run("hibernate", timeout="5s")), clock.seconds <= 12) == ("TimedOut", True)


def test_a_fast_list_is_bounded_by_its_pages(dev, monkeypatch):
    monkeypatch.setattr(paging, "MOST_PAGES", 20)
    list_with(dev, lambda number: endless_page(dev.cloud.provider, number))
    assert "has not ended after 20 pages" in dev.run("hibernate", timeout="5s")["error"]["message"]


def test_a_list_is_bounded_by_its_size(world):
    dev = OneTier(world, "gcp")
    dev.apply()
    list_with(
        dev, lambda number: httpx.Response(200, text=f'{{"nextPageToken": "t{number}"}}' + " " * 15 * MIB)
    )
    assert "larger than 128 MiB" in dev.run("hibernate")["error"]["message"]


def test_a_google_page_that_is_too_large_is_asked_for_in_small_pages(world):
    dev = OneTier(world, "gcp")
    dev.add_many(30)
    dev.apply()
    dev.cloud.inject(Fault("answer", "maxResults=500|aggregated(?!.*maxResults)", 99, 200, " " * 17 * MIB))
    dev.ok("hibernate")
    assert dev.cloud.running() == set()


def test_calls_side_by_side_keep_their_connections():
    """A shared pool closes connections once it has more than 20, at times under the thread that uses one."""
    client, everybody, streams = HttpClients().get(Tls()), threading.Barrier(32, timeout=60), set()

    def answer(_):
        everybody.wait()
        return httpx.Response(200)

    with serve(answer) as origin, closing(client), ThreadPoolExecutor(32) as pool:
        for _ in range(2):
            streams |= set(pool.map(lambda _: client.get(origin).extensions["network_stream"], range(32)))
    assert len(streams) == 32


def test_cutting_a_late_call_leaves_the_one_beside_it_alone():
    client, begun, cut = HttpClients().get(Tls()), threading.Event(), threading.Event()

    def after_the_cut():
        begun.set()
        cut.wait(60)
        yield OK + b"Content-Length: 4\r\n\r\ndone"

    with (
        raw_server(after_the_cut, dripping(OK + b"X-Slow: ")) as (origin, sent),
        closing(client),
        ThreadPoolExecutor(1) as pool,
    ):
        patient = pool.submit(client.get, origin, timeout=60)
        assert begun.wait(60)
        with pytest.raises(httpx.ReadTimeout):
            client.get(origin, extensions={SECONDS_LEFT: lambda: 0.2})
        cut.set()
        assert (patient.result().text, len(sent) < 400) == ("done", True)


def test_a_cookie_is_not_sent_back_since_another_connection_may_make_the_next_call():
    client, cookies = HttpClients().get(Tls()), []

    def answer(request):
        cookies.append(request.headers.get("Cookie"))
        return httpx.Response(200, headers={"Set-Cookie": "login=first-account"})

    with serve(answer) as origin, closing(client):
        client.get(origin)
        client.get(origin)
    assert cookies == [None, None]
