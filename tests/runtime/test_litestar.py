"""What someone who knows Litestar writes works here, and the start-up checks hold."""

import re

import pytest
from litestar import Controller, Request, Response, Router, get, post, put, route
from litestar.di import NamedDependency, Provide
from litestar.exceptions import (
    ImproperlyConfiguredException,
    NotFoundException,
    PermissionDeniedException,
    ServiceUnavailableException,
)
from litestar.params import FromPath, FromQuery, JSONBody

from docs.generate.apps import unstarted_app
from tests.runtime.probe import Item, local_key
from tests.support.samples import enrol, fresh_ip, submit, threat
from tests.support.world import SERVICES
from vedette_runtime.service import Service
from vedette_runtime.settings import Settings
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.wire import EPOCH, Success, Timestamp


def service_with(*handlers, **options):
    router = Router("/", route_handlers=handlers, **options)
    return Service("fleet", "A probe.", Settings, [router], lambda *_: None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"opt": {"rate": "list"}}, "needs one guard that names a role"),
        ({"opt": {"rate": "list"}, "guards": [requires()]}, "needs one guard that names a role"),
        ({"guards": [requires("admin")]}, "rate"),
        (
            {"guards": [requires("admin")], "opt": {"rate": "list"}, "before_request": print},
            "dependency",
        ),
        ({"opt": {"rate": "often"}, "guards": [requires("admin")]}, "one of lookup, write"),
    ],
)
def test_a_route_without_a_role_or_a_rate_stops_the_start(options, words):
    @get("/things", **options)
    async def things() -> str: ...

    with pytest.raises(ImproperlyConfiguredException, match=f"GET /things.*{words}"):
        unstarted_app(service_with(things))


def test_a_handler_of_ours_for_options_needs_a_role_too():
    @route("/things", http_method="OPTIONS")
    async def things() -> str: ...

    with pytest.raises(ImproperlyConfiguredException, match="OPTIONS /things needs one guard"):
        unstarted_app(service_with(things))


@pytest.mark.parametrize("path", ["/api/iocs", "/v1/decisions", "/taxii2/"])
def test_options_needs_no_credential_even_where_the_router_has_the_guard(world, path):
    answer = world.intel.using(None).send("OPTIONS", path)
    assert answer.status_code == 204
    assert set(answer.headers["allow"].split(", ")) == {"GET", "HEAD", "OPTIONS"}


def test_the_api_page_has_its_files_and_refuses_other_paths_in_the_envelope(world):
    anyone = world.intel.using(None)
    assert anyone.send("GET", "/schema/assets/swagger-ui.css").status_code == 200
    for path in ("/schema/nothing", "/schema/assets/nothing"):
        assert anyone.refused(404, "GET", path)["code"] == "not_found"


def test_litestars_own_parameters_and_exceptions_follow_the_conventions(probe):
    @get("/sum/{first:int}")
    async def add(first: FromPath[int], second: FromQuery[int] = 1) -> Success[int]:
        if first == 13:
            raise PermissionDeniedException("Not that one.")
        return success(first + second)

    api = probe.start("fleet", service_with(add, guards=[requires("viewer")], opt={"rate": "list"}))
    assert [api.get("/sum/2", second=second) for second in (5, "")] == [7, 3]
    assert api.refused(400, "GET", "/sum/2", second="x")["error"].startswith("second: ")
    assert api.refused(400, "GET", "/sum/2", secnd=1)["error"].endswith("Did you mean second?")
    refusal = api.refused(403, "GET", "/sum/13")
    assert (refusal["code"], refusal["error"]) == ("forbidden", "Not that one.")
    api.using(None).refused(401, "GET", "/sum/2")


def test_guards_cookies_bodies_and_errors_work_as_in_any_litestar_app(probe):
    async def named(data: JSONBody[Item]) -> str:
        return data.name

    def not_for_probes(connection, _):
        if connection.user and connection.user.credential.name == "probe":
            raise PermissionDeniedException("Not for probes.")

    class Things(Controller):
        path, guards, opt = "/things", [not_for_probes, requires("viewer")], {"rate": "write"}

        @post(guards=[requires("admin")], dependencies={"name": Provide(named)})
        async def add(self, name: NamedDependency[str]) -> Response[Success[Timestamp]]:
            if name != "new":
                raise {"gone": NotFoundException, "later": ServiceUnavailableException}[name](name)
            return Response(success(EPOCH), cookies={"a": "1", "b": "2"})

        @put()
        async def echo(self, request: Request) -> str:
            return (await request.json())["name"]

    api = probe.start("fleet", service_with(Things))
    answer = api.send("POST", "/things", {"name": "new"})
    assert answer.json()["data"] == "1970-01-01T00:00:00.000Z"
    assert dict(answer.cookies) == {"a": "1", "b": "2"}
    assert api.refused(404, "POST", "/things", {"name": "gone"})["error"] == "gone"
    assert api.refused(503, "POST", "/things", {"name": "later"})["code"] == "unavailable"
    assert api.refused(400, "POST", "/things", {})["error"] == "name: is required"
    assert api.send("PUT", "/things", {"name": "text"}).text == "text"
    viewer = api.using(local_key(probe, "viewer"))
    assert viewer.refused(403, "PUT", "/things", {})["error"] == "Not for probes."


@pytest.mark.parametrize("name", SERVICES)
def test_the_api_page_names_no_outside_host(world, name):
    page = getattr(world, name).using(None).send("GET", "/schema")
    assert page.headers["content-type"].startswith("text/html")
    assert page.headers["content-security-policy"].startswith("default-src 'self'")
    assert "//" not in page.text.partition("<body>")[0]
    anyone = getattr(world, name).using(None)
    assert anyone.status("HEAD", "/schema/assets/swagger-ui.css") == 200
    anyone.refused(404, "GET", "/schema/assets/swagger-editor.js.map")


def test_a_hot_route_answers_as_litestar_does_for_a_browser(world):
    value, agent, key = fresh_ip(), enrol(world.fleet), world.key("feed")
    submit(world.intel, threat(value))
    world.settle()
    lookups = [
        value,
        f"{value}?explain=TRUE",
        f"{value}?explian=1",
        "http%3A%2F%2Fa.example%2F",
        "%ff",
        "lookup",
        "/",
        "a.example/",
        "http://a.example//b",
    ]
    queries = ["", "?format=CSV&limit=1", "?limit=0", "?limit=&_=1", f"?key={key}", "?key=wrong"]
    paths = [f"/api/iocs/{each}" for each in lookups]
    paths += [f"/api/feeds/hash-blocklist{each}" for each in queries]
    bodies = [b"", b'{"cpu": "high"}', b"{"]
    requests = {
        "intel": [(method, path, None) for path in paths for method in ("GET", "HEAD")],
        "fleet": [("POST", f"{agent.path}/heartbeat", body) for body in bodies],
    }

    def answer(api, *request):
        got = api.send(*request)
        shown = ("content-type", "cache-control", "www-authenticate", "vary", "etag")
        # Times, fading weights and these two headers differ from one moment to the next.
        return (
            got.status_code,
            set(got.headers) - {"connection", "last-modified"},
            [*map(got.headers.get, shown)],
            re.sub(r"[\d.]+", "", got.text),
        )

    for name, asked in requests.items():
        for token in (world.token, None):
            hot = getattr(world, name).using(token)
            browser = hot.with_headers(origin="https://portal.example.com")
            for request in asked:
                assert answer(hot, *request) == answer(browser, *request), request
