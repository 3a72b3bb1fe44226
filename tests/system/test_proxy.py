"""What the shipped nginx configuration promises, in front of real services."""

import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import repeat
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from tests.support.api import soon
from tests.support.backends import reserved_ports
from tests.support.proxy import BEHIND_NGINX, PORTS, SHIPPED, replicas_of, running_proxy
from tests.support.stack import running_stack
from vedette_client import Vedette

pytestmark = pytest.mark.slow
MIB = 1 << 20


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack"), environment=BEHIND_NGINX) as stack:
        yield stack


@pytest.fixture(scope="module")
def proxy(stack, tmp_path_factory):
    with running_proxy(tmp_path_factory.mktemp("proxy"), replicas_of(stack)) as proxy:
        yield proxy


@pytest.fixture
def intel(stack, proxy):
    with proxy.client("intel", stack.token) as client:
        yield client


def refusal(answer):
    assert answer.headers["content-type"] == "application/json"
    assert answer.json().keys() == {"ok", "error", "code"}
    return answer.status_code


@pytest.mark.parametrize("path", ["/", "/js/main.js", "/css/base.css", "/icon.svg"])
@pytest.mark.parametrize("host", ["soc.example", "[::1]"])
def test_the_console_is_served_as_vedette_up_serves_it(stack, proxy, path, host):
    with proxy.client("console") as nginx, stack.client("console", token="") as up:
        got, wanted = (client.get(path, headers={"Host": host}) for client in (nginx, up))
    policy = wanted.headers["content-security-policy"].replace("http:", "https:")
    for offset, port in enumerate(PORTS.values()):
        policy = policy.replace(f":{stack.port + offset}", f":{port}")

    assert got.content == wanted.raise_for_status().content
    assert got.headers["content-security-policy"] == policy
    assert wanted.headers["content-type"].startswith(got.headers["content-type"])
    for name in ("x-content-type-options", "cache-control"):
        assert got.headers[name] == wanted.headers[name]


def test_the_shipped_console_calls_the_ports_of_nginx(proxy):
    with proxy.client("console") as console:
        assert console.get("/config.json").json() == PORTS


def test_a_stream_is_not_held_back(stack, proxy):
    with (
        proxy.client("fleet", stack.token) as fleet,
        fleet.stream("GET", "/api/events/stream", timeout=20) as stream,
    ):
        assert "event: connected" in stream.iter_lines()


@pytest.mark.parametrize("path", ["a//b%2Fc?d=e", "é" * 1300], ids=["slashes", "long"])
def test_an_encoded_url_arrives_intact(intel, path):
    url = f"http://bad.example/{quote(path, safe='/%?=')}"
    intel.post("/api/import", content=url).raise_for_status()

    assert url in intel.get(f"/api/iocs/{quote(url, safe='')}").raise_for_status().text


def test_a_misp_client_searches_with_its_bare_key(stack, intel):
    url, bare = "http://bad.example/for/misp", {"Authorization": stack.token}
    intel.post("/api/import", content=url).raise_for_status()

    for path in ("/servers/getVersion", "/users/view/me"):
        intel.get(path, headers=bare).raise_for_status()
    found = intel.get(f"/attributes/restSearch/value:{quote(url, safe='')}", headers=bare).json()
    assert [each["value"] for each in found["response"]["Attribute"]] == [url]


def test_the_real_address_counts_and_a_claimed_one_does_not(stack, proxy):
    with proxy.client("intel", stack.token, address="127.0.0.9") as intel:
        claim = {"X-Forwarded-For": "198.51.100.1"}
        intel.post("/api/import", content="203.0.113.9", headers=claim).raise_for_status()
        audit = intel.get("/api/audit-log").text

    assert '"127.0.0.9"' in audit
    assert "198.51.100.1" not in audit


def test_no_key_reaches_a_log_even_when_a_replica_fails(proxy):
    with proxy.client("intel") as intel:
        for _ in range(4):
            intel.get("/api/feeds/ip-blocklist?key=hush", auth=("hush", "hush"))
        intel.post("/api/feeds/ip-blocklist?key=hush", content=bytes(3 * MIB))
        intel.get("/the-last?key=hush")
    soon(lambda: "/the-last" in proxy.logs)

    assert "hush" not in proxy.logs
    assert '"upstreamStatus":"502, ' in proxy.logs


def test_a_bouncer_gets_the_message_that_it_needs_while_intel_is_away(tmp_path):
    with (
        reserved_ports() as unused,
        running_proxy(tmp_path, dict.fromkeys(PORTS, (unused, unused + 1))) as proxy,
        proxy.client("intel") as intel,
    ):
        answer = intel.get("/v1/decisions/stream")
        assert answer.status_code == 503
        assert "does not answer" in answer.json()["message"]
        assert "does not answer" in intel.post("/attributes/restSearch").json()["message"]
        assert refusal(intel.get("/api/stats")) == 503


@pytest.mark.parametrize("service", PORTS)
def test_metrics_are_closed_even_to_an_operator(stack, proxy, service):
    with proxy.client(service, stack.token) as client:
        for path in ("/metrics", "/metrics/", "//metrics", "/%6detrics"):
            assert refusal(client.get(proxy.urls[service] + path)) == 404


def test_the_alerts_use_only_metrics_that_the_services_give(stack):
    wanted = set(re.findall(r"vedette_\w+", (SHIPPED.parent / "prometheus/alerts.yml").read_text()))
    for service in ("intel", "fleet"):
        with stack.client(service) as client:
            assert wanted <= set(re.findall(r"^\w+", client.get("/metrics").text, re.MULTILINE))


def test_only_an_import_may_be_large(intel):
    body = ("#" * 1023 + "\n") * 3072 + "203.0.113.10\n"

    assert intel.post("/api/import", content=body).status_code == 201
    assert refusal(intel.post("/api/threats", content=body)) == 413


def test_the_last_line_of_a_very_large_file_marks_its_first(stack, proxy, tmp_path):
    with (
        tempfile.TemporaryFile(dir=tmp_path) as file,
        Vedette(
            intel_url=proxy.urls["intel"], token=stack.token, ca_file=proxy.authority
        ) as client,
    ):
        file.write(b"203.0.113.12\n")
        file.writelines(repeat(b"#" + b"x" * 4094 + b"\n", 260 * 256))
        file.write(b"# TLP:GREEN\n")
        file.seek(0)

        assert client.intel.import_file(file).new == 1
        assert client.intel.lookup("203.0.113.12").tlp == "green"


def test_the_errors_of_nginx_are_in_the_envelope(proxy, intel):
    assert refusal(intel.get("/" + "a" * 40_000)) == 414
    assert refusal(intel.get("/health", headers={"X-Long": "a" * 40_000})) == 400
    assert refusal(intel.get("/%00")) == 400
    assert refusal(intel.request("TRACE", "/health")) == 405
    assert refusal(intel.get(proxy.urls["intel"].replace("https", "http"))) == 400


@contextmanager
def intel_replica(stack, port):
    variables = Path(f"/proc/{stack.pid('intel')}/environ").read_text().strip("\0").split("\0")
    environment = dict(each.split("=", 1) for each in variables) | {"VEDETTE_PORT": str(port)}

    def ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/ready", trust_env=False).is_success

    command = [sys.executable, "-m", "vedette_intel", "serve"]
    with subprocess.Popen(command, env=environment) as process:
        try:
            soon(ready)
            yield
        finally:
            process.terminate()


def test_a_rolling_restart_fails_no_request_and_an_outage_is_503(stack, tmp_path):
    done = threading.Event()
    with (
        reserved_ports() as port,
        running_proxy(tmp_path, replicas_of(stack) | {"intel": (port, port + 1)}) as proxy,
        proxy.client("intel", stack.token, keepalive=False) as intel,
    ):

        def keep_asking(method, path, **body):
            statuses = set()
            while not done.wait(0.02):
                statuses.add(intel.request(method, path, **body).status_code)
            return statuses

        with ExitStack() as first, ExitStack() as second, ThreadPoolExecutor() as pool:
            first.enter_context(intel_replica(stack, port))
            # Apart, or a read that waits for a stopping replica would keep the writes from it.
            reads = pool.submit(keep_asking, "GET", "/api/audit-log?limit=1")
            writes = pool.submit(keep_asking, "POST", "/api/import", content="203.0.113.11")
            try:
                second.enter_context(intel_replica(stack, port + 1))
                proxy.take_out(port)
                first.close()
                first.enter_context(intel_replica(stack, port))
                proxy.take_out(port + 1)
                second.close()
            finally:
                done.set()
            assert (reads.result(), writes.result()) == ({200}, {201})

        outage = intel.get("/health")
        assert refusal(outage) == 503
        assert "retry-after" in outage.headers
