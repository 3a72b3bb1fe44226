from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from litestar import Router, get, post
from litestar.di import NamedDependency
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath
from litestar.response import Stream

from vedette_intel.feeds.misp import attributes, formats, kinds, parameters, protocol, search
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_schema.wire import Object


async def rest_search(call: NamedDependency[Call]) -> Stream:
    """Search attributes as in MISP, with its parameters in the query or in a JSON body.

    One that cannot be honoured is 400. A search that does not name whole values also counts in the
    rate class `feed`.
    """
    given = parameters.gather(call.raw_path, call.raw_query, await call.read_body())
    wanted = search.read(given, call.now)
    if not wanted.is_lookup:
        call.charge("feed", {})
    rest = attributes.batches(call, wanted)
    # Until the first batch is read, a failure can still be answered with its status.
    async with call.while_connected():
        first = await anext(rest, None)

    async def batches() -> AsyncIterator[list[Object]]:
        yield first or []
        async for batch in rest:
            yield batch

    return Stream(
        formats.write(wanted, batches()),
        media_type=formats.MEDIA_TYPES[wanted.format],
        headers={"Cache-Control": "no-store"},
    )


async def rest_search_by_path(call: NamedDependency[Call], named: FromPath[str]) -> Stream:
    """Search attributes, with parameters in the path too, as in `value:203.0.113.5/to_ids:1`."""
    return await rest_search(call)  # It reads the raw path, where %2F is no separator.


async def describe_types() -> Object:
    """List the MISP types and categories that Vedette serves."""
    return {"result": kinds.described()}


async def get_version() -> Object:
    """Give the version of MISP whose search this follows."""
    return protocol.VERSION


async def get_pymisp_version() -> Object:
    """Give the oldest version of PyMISP that is recommended."""
    return protocol.PYMISP_VERSION


async def view_user(call: NamedDependency[Call]) -> Object:
    """Describe the credential as a MISP user who may only read."""
    return protocol.user(call.caller)


def _routes(
    path: str, handler: Callable[..., Awaitable[Any]], *methods: type[get] | type[post]
) -> list[HTTPRouteHandler]:
    """MISP also answers at each fixed path with `.json` added."""
    return [
        method(
            each,
            status_code=200,
            media_type="application/json",
            operation_id=f"misp_{method.__name__}_{handler.__name__}",
            include_in_schema=each == path,
        )(handler)
        for method in methods
        for each in ([path] if "{" in path else [path, f"{path}.json"])
    ]


def _router(path: str, *routes: HTTPRouteHandler) -> Router:
    return Router(
        path,
        tags=["MISP"],
        guards=[requires("feed", bare_keys=True, key_header="x-misp-auth")],
        opt={"rate": "lookup", "refusal": protocol.refusal, "any_query": True},
        route_handlers=routes,
    )


routers = [
    _router(
        "/attributes",
        *_routes("/restSearch", rest_search, get, post),
        *_routes("/restSearch/{named:path}", rest_search_by_path, get, post),
        *_routes("/describeTypes", describe_types, get),
    ),
    _router(
        "/servers",
        *_routes("/getVersion", get_version, get),
        *_routes("/getPyMISPVersion", get_pymisp_version, get),
    ),
    _router("/users", *_routes("/view/me", view_user, get)),
]
