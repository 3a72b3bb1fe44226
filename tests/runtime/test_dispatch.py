"""The short way to an endpoint finds every route, and none but Litestar's own router would."""

import random
from dataclasses import replace

import pytest
from litestar.utils import normalize_path

from tests.support.world import SERVICES, service_named
from vedette_runtime.web.app import create_app
from vedette_runtime.web.dispatch import ENDPOINT, directly
from vedette_runtime.web.routing import Routes

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class Spy:
    def __init__(self, handler):
        self.handler = handler

    def __call__(self, scope, receive, send):
        return self.handler, scope.get("path_params")


def spied(service, runtime):
    """A function that gives the handler and the parameters for a request, and the app."""
    app = create_app(service, runtime)
    for handler in (handler for route in app.routes for handler in route.route_handlers):
        if ENDPOINT in handler.opt:
            handler.opt[ENDPOINT] = Spy(handler)
    direct, host = directly(app, otherwise=Spy(None)), {"headers": [(b"host", b"localhost")]}
    return lambda method, path: direct({"method": method, "path": path} | host, None, None), app


def paths(routes, dice):
    """Each route's own, and others that mix up, add or drop a segment."""
    words = [word for route in routes for word in route.path.split("/")] + ["é", "a b", "%2F"]
    for route in routes:
        yield route.path
        for _ in range(30):
            segments = route.path.split("/")
            at = dice.randrange(1, len(segments) + 1)
            segments[at : at + dice.randrange(2)] = dice.choices(words, k=dice.randrange(3))
            yield "/".join(segments) or "/"


@pytest.mark.parametrize("name", SERVICES)
def test_every_path_leads_where_litestar_would_send_it(world, name):
    service = service_named(name)
    dispatch, app = spied(service, world.runtime(name))
    reached = set()

    for path in paths(service.routes, random.Random(1)):
        for method in METHODS:
            handler, params = dispatch(method, path)
            if handler is None:
                continue  # Litestar gets it
            _, own, _, own_params, _ = app.asgi_router.handle_routing(normalize_path(path), method)
            assert handler.opt[ENDPOINT] is own.opt[ENDPOINT], (method, path)
            takes_the_rest = next(iter(own.paths)).endswith(":path}")
            assert params == dict(list(own_params.items())[: -1 if takes_the_rest else None])
            reached.add(handler.opt[ENDPOINT])
    assert len(reached) == len(service.routes)


def test_two_methods_may_name_one_parameter_differently(world):
    routes = Routes("Probe")

    @routes.get("/api/probe/{id}", allow="anyone", rate="free")
    async def show(id: str) -> str: ...

    @routes.delete("/api/probe/{name}", allow="anyone", rate="free")
    async def remove(name: str) -> str: ...

    dispatch, _ = spied(replace(service_named("intel"), features=[routes]), world.runtime("intel"))
    assert dispatch("GET", "/api/probe/1")[1] == {"id": "1"}
    assert dispatch("DELETE", "/api/probe/1")[1] == {"name": "1"}
