import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest

from vedette_local.console import FILES, Server
from vedette_local.origins import origins
from vedette_local.topology import LOOPBACK


@pytest.fixture(scope="module")
def get():
    def get(path, **headers):
        # httpx would tidy the path before sending it.
        with closing(HTTPConnection(*server.server_address)) as connection:
            connection.request("GET", path, headers=headers)
            answer = connection.getresponse()
            return answer.status, answer.headers, answer.read()

    with Server(LOOPBACK, 0, {"intel": 4000}, None) as server:
        threading.Thread(target=server.serve_forever).start()
        yield get
        server.shutdown()


def test_every_file_is_served(get):
    for file in FILES.rglob("*.*"):
        assert get(f"/{file.relative_to(FILES)}")[0] == 200, file


def test_nothing_else_is_served(get, tmp_path):
    outside = tmp_path / "secrets.json"
    outside.write_text("{}")
    climbs = (f"/{step * 20}{outside}" for step in ("../", "%2e%2e/"))
    for path in ("/js", "/js/", "/missing.js", f"/{outside}", f"/{'a' * 300}.js", *climbs):
        assert get(path)[0] == 404, path


@pytest.mark.parametrize(
    ("host", "named"), [("soc.example:8000", "soc.example"), ("[::1]", "*"), ("a; b", "*")]
)
def test_the_policy_allows_only_the_console_and_the_services(get, host, named):
    _, headers, _ = get("/", Host=host)

    assert headers["Content-Security-Policy"].split("; ") == [
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "img-src 'self' data:",
        f"connect-src 'self' http://{named}:4000",
        "frame-ancestors 'none'",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
    ]
    assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-cache")


def test_origins_are_written_as_a_browser_writes_them():
    assert origins("https", ["SOC", "::1", "*.example"], 443) == ["https://soc", "https://[::1]"]
