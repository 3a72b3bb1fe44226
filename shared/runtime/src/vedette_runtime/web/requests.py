"""What happens to a request between its guard and its handler."""

from inspect import Parameter, Signature
from typing import Annotated, Any

import msgspec
from litestar import Request
from litestar.di import Provide
from litestar.params import QueryParameter, SkipValidation
from litestar.types import Scope

from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.decoding.queries import clean_query, decode_query
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.route_terms import RouteTerms, terms_of


class ApiRequest(Request[Any, Any, Any]):
    """Reads `data` by the API's rules: strict about types, and forgiving of harmless slips."""

    __slots__ = ()

    async def body(self) -> bytes:
        """An empty body stands for an object with no fields."""
        return await Call.of(self.scope).read_body() or b"{}"

    async def json(self) -> Any:
        return decode_body(await self.body(), self.route_handler.opt["terms"].data or dict)


async def prepare(request: Request[Any, Any, Any]) -> None:
    """Refuse a malformed address, and have costly work wait for its organisation's turn."""
    if (terms := terms_of(request.scope)) is None:
        return  # Litestar's own answer to OPTIONS
    check_path(request.scope)
    request.scope["query_string"] = checked_query(request.scope["query_string"], terms)
    if terms.queued:
        call = Call.of(request.scope)
        if terms.data:
            await call.read_body()  # a slow sender must not hold a place
        await call.until_answered(call.among_queries())


def check_path(scope: Scope) -> None:
    for value in scope["path_params"].values():
        # A `path` parameter, which begins with a slash, is no id.
        if not (str(value).isprintable() or value.startswith("/")):
            raise NotFound("No id has such characters.")


def checked_query(raw: bytes, terms: RouteTerms) -> bytes:
    also = None if terms.any_query else ["key"] * terms.guard.feed_keys
    return clean_query(raw, terms.query, also)


async def provide_call(scope: Scope) -> Call:
    return Call.of(scope)


def provide_query(kind: type[msgspec.Struct]) -> Provide:
    """A dependency that takes a struct's fields as query parameters, and gives the struct."""
    # The prefix keeps a field such as `state` apart from the names that Litestar reserves.
    fields = {f"query_{field.name}": field for field in msgspec.structs.fields(kind)}

    async def provider(**given: Any) -> Any:
        return decode_query({fields[name].encode_name: given[name] for name in given}, kind)

    provider.__annotations__ = {
        name: Annotated[SkipValidation[field.type], QueryParameter(name=field.encode_name)]  # type: ignore[name-defined, misc]
        for name, field in fields.items()
    }
    parameters = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=_default(field))
        for name, field in fields.items()
    ]
    provider.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return Provide(provider)


def _default(field: msgspec.structs.FieldInfo) -> object:
    if field.required:
        return Parameter.empty
    return None if field.default is msgspec.NODEFAULT else field.default
