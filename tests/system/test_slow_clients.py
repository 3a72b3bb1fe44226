"""Clients that send or read slowly, or stop half-way, against a real `serve` process."""

import http.client
import json
import select
import socket
from contextlib import ExitStack, contextmanager, suppress

import pytest

from tests.support.api import soon
from tests.support.samples import fresh_ip, submit, threat
from tests.support.serving import many_open_files, serving
from tests.support.world import new_world

pytestmark = pytest.mark.slow

HALF_HEADERS = b"GET /health HTTP/1.1\r\nHost: vedette\r\nX-Unfinished: "
UPLOADS = ["/api/threats", "/api/import"]


@pytest.fixture(scope="module")
def alone(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("slow"), "intel") as world, many_open_files():
        world.stop()
        yield world


@pytest.fixture(scope="module")
def patient(alone, tmp_path_factory):
    """Drops nobody within a test, so whoever is served is served beside the slow clients."""
    with serving(alone, "intel", tmp_path_factory.mktemp("a"), body_timeout_seconds=900) as served:
        yield served


@pytest.fixture(scope="module")
def impatient(alone, tmp_path_factory):
    with serving(alone, "intel", tmp_path_factory.mktemp("b"), body_timeout_seconds=1) as served:
        yield served


@contextmanager
def clients(served, *openings):
    with ExitStack() as stack:
        connections = [stack.enter_context(socket.socket()) for _ in openings]
        for connection, opening in zip(connections, openings, strict=True):
            connection.settimeout(20)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect(("127.0.0.1", served.port))
            connection.sendall(opening)
        yield connections


def head(served, method, path, length=0):
    return (
        f"{method} {path} HTTP/1.1\r\nHost: vedette\r\n"
        f"Authorization: Bearer {served.api.token}\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def has_news(connection, seconds=0.0):
    """Whether the server has answered or hung up."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def answer_to(connection):
    with http.client.HTTPResponse(connection) as answer:
        answer.begin()
        return answer.status, json.loads(answer.read())


def trickle(connection):
    """A byte at a time, never pausing for as long as the timeout, until the server reacts."""
    for _ in range(200):
        if has_news(connection, 0.1):
            return
        with suppress(ConnectionError):
            connection.sendall(b" ")
    pytest.fail("the server is still listening")


def assert_serves(intel):
    reported, imported = fresh_ip(), fresh_ip()
    submit(intel, threat(reported))
    assert intel.post("/api/import", f"{imported}\n")["new"] == 1
    assert [intel.lookup(each)["value"] for each in (reported, imported)] == [reported, imported]


def test_unfinished_requests_starve_nobody_and_may_still_finish(patient):
    # More than granian's default of 1,024 connections, the pool's ten and imports' two turns.
    body = f"{fresh_ip()}\n".encode()
    openings = [b"", HALF_HEADERS] * 600 + [
        *[head(patient, "POST", "/api/threats", 100) + b"{"] * 100,
        *[head(patient, "POST", "/api/import", len(body)) + body[:5]] * 100,
    ]
    with clients(patient, *openings) as held:
        assert_serves(patient.api)
        assert not any(map(has_news, held))
        held[-1].sendall(body[5:])
        assert answer_to(held[-1])[0] == 201


def test_readers_that_never_read_starve_nobody(patient):
    # Larger than the kernel's buffers, so that the server is left holding each answer.
    urls = "".join(f"http://bad.example/{number}/{'x' * 4000}\n" for number in range(2000))
    patient.api.post("/api/import", urls, confidence=1, severity="critical")
    soon(lambda: len(patient.api.blocklist("url")) == 2000)
    body = f"{fresh_ip()}\n".encode()
    openings = [head(patient, "GET", "/api/feeds/url-blocklist")] * 30
    openings += [head(patient, "POST", "/api/import", len(body)) + body] * 5
    with clients(patient, *openings) as held:
        soon(lambda: all(map(has_news, held)))
        assert {each.recv(12, socket.MSG_PEEK) for each in held} == {
            b"HTTP/1.1 200",
            b"HTTP/1.1 201",
        }
        assert_serves(patient.api)
        assert len(patient.api.blocklist("url")) == 2000


def test_connections_that_never_finish_their_headers_are_closed(impatient):
    with clients(impatient, b"", HALF_HEADERS, HALF_HEADERS) as held:
        trickle(held[-1])
        for connection in held:
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""


@pytest.mark.parametrize("path", UPLOADS)
@pytest.mark.parametrize("behave", [trickle, lambda connection: None], ids=["trickles", "stops"])
def test_a_body_that_trickles_or_stops_is_refused(impatient, path, behave):
    with clients(impatient, head(impatient, "POST", path, 100_000)) as (connection,):
        behave(connection)
        status, error = answer_to(connection)
    assert (status, error["code"]) == (408, "request_timeout")


def test_a_slow_but_steady_body_may_take_longer_than_the_timeout(impatient):
    pieces = [f"{fresh_ip()}\n".encode() * 40 for _ in range(20)]
    opening = head(impatient, "POST", "/api/import", sum(map(len, pieces)))
    with clients(impatient, opening) as (connection,):
        for piece in pieces:
            assert not has_news(connection, 0.1)
            connection.sendall(piece)
        assert answer_to(connection)[0] == 201


def test_an_import_that_is_cut_short_stores_nothing(impatient):
    value = fresh_ip()
    opening = head(impatient, "POST", "/api/import", 1000) + f"{value}\n".encode()
    with clients(impatient, opening) as (connection,):
        connection.shutdown(socket.SHUT_WR)
        assert b" 201 " not in connection.recv(4096)
    assert_serves(impatient.api)
    assert impatient.api.lookup(value)["status"] == "unknown"


def test_a_body_in_chunks_is_read_past_a_length_sent_with_it(patient):
    first, second = (f"{fresh_ip()}\n".encode() for _ in range(2))
    opening = head(patient, "POST", "/api/import", len(first))
    opening = opening.removesuffix(b"\r\n") + b"Transfer-Encoding: chunked\r\n\r\n"
    with clients(patient, opening + b"%x\r\n%s\r\n" % (len(first), first)) as (connection,):
        assert not has_news(connection, 0.2)
        connection.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(second), second))
        status, answer = answer_to(connection)
    assert (status, answer["data"]["new"]) == (201, 2)


def test_a_connection_serves_one_upload_after_another(patient):
    with clients(patient, b"") as (connection,):
        for lines in (1, 5000, 1):
            body = "".join(f"{fresh_ip()}\n" for _ in range(lines)).encode()
            connection.sendall(head(patient, "POST", "/api/import", len(body)) + body)
            status, answer = answer_to(connection)
            assert (status, answer["data"]["new"]) == (201, lines)
