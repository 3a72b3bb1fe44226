"""The OpenAPI document that Litestar writes, with our guards and errors added, and its page."""

from collections.abc import Iterable
from copy import deepcopy
from functools import lru_cache
from importlib.metadata import distribution
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, Router
from litestar.exceptions import NotFoundException
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin, SwaggerRenderPlugin
from litestar.openapi.spec import Schema
from litestar.plugins import OpenAPISchemaPlugin
from litestar.static_files import create_static_files_router
from litestar.typing import FieldDefinition

from vedette_runtime import __version__
from vedette_runtime.errors import Unauthorised
from vedette_runtime.service import Service
from vedette_runtime.web.guards import requires
from vedette_runtime.web.route_terms import RouteTerms, documented
from vedette_schema.wire import Failure, Timestamp, encode

Json = dict[str, Any]
_ERRORS = {
    "400": "The request is invalid. `error` names the field and the cause.",
    "401": "The credential is missing or not valid.",
    "403": "The credential may not do this.",
    "404": "There is no such thing in this organisation.",
    "429": "A limit is used up. See Retry-After.",
    "503": "The database is unavailable. See Retry-After.",
    "default": "Another error.",
}
_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "A key as the password."},
    "key": {"type": "apiKey", "in": "query", "name": "key", "description": "Feed keys only."},
}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string", "maxLength": 255},
}
_ASSETS: Json = {
    "js_url": "/schema/assets/swagger-ui-bundle.js",
    "css_url": "/schema/assets/swagger-ui.css",
    "standalone_preset_js_url": "/schema/assets/swagger-ui-standalone-preset.js",
}
_FILE = {"schema": {"type": "string", "format": "binary"}}
_PAGE_POLICY = "default-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"


def config(service: Service[Any]) -> OpenAPIConfig:
    folder = str(distribution("swagger-ui-py").locate_file("swagger_ui/static"))
    assets = create_static_files_router("/assets", [folder], guards=[_only_what_the_page_uses])
    return OpenAPIConfig(
        title=f"Vedette {service.name}",
        version=__version__,
        description=service.summary,
        use_handler_docstrings=True,
        operation_id_creator=lambda handler, *_: handler.handler_name,
        openapi_router=Router(
            "/schema",
            route_handlers=[assets],
            guards=[requires("anyone")],
            opt={"rate": "free"},
            response_headers={"content-security-policy": _PAGE_POLICY},
            after_request=_refuse_unknown_page,
            include_in_schema=False,
        ),
        render_plugins=[
            _Page(favicon='<link rel="icon" href="data:,">', **_ASSETS),
            _Document(),
        ],
    )


async def _only_what_the_page_uses(connection: Any, _: Any) -> None:
    if connection.scope["path"] not in _ASSETS.values():
        raise NotFoundException("No such file.")


async def _refuse_unknown_page(response: Response[Any]) -> Response[Any]:
    """Litestar answers an unknown path under /schema in HTML, and our errors have the envelope."""
    if response.status_code == NotFoundException.status_code:
        raise NotFoundException("No such page. /schema shows the routes.")
    return response


class _Page(SwaggerRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: Json) -> bytes:
        return super().render(request, document(request.app))


class _Document(JsonRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: Json) -> bytes:
        return encode(document(request.app))


class ConstrainedTypes(OpenAPISchemaPlugin):
    """Describes our times, and the limits on a number or text wherever it stands."""

    def is_plugin_supported_field(self, field_definition: FieldDefinition) -> bool:
        limited = any(isinstance(each, msgspec.Meta) for each in field_definition.metadata)
        kind = field_definition.annotation
        return kind is Timestamp or (limited and kind in (str, int, float))

    def to_openapi_schema(self, field_definition: FieldDefinition, schema_creator: Any) -> Schema:
        found = msgspec.json.schema(field_definition.raw, schema_hook=_timestamp)
        return Schema(**{Schema.field_aliases().get(key, key): v for key, v in found.items()})


def _timestamp(_: type) -> Json:
    return {"type": "string", "format": "date-time"}


@lru_cache(maxsize=1)
def document(app: Litestar) -> Json:
    written: Json = msgspec.json.decode(encode(app.openapi_schema.to_schema()))
    components, failure = written["components"], msgspec.json.schema(Failure)["$defs"]
    components["schemas"] |= failure
    example = {"ok": False, "error": "name: is required", "code": "invalid_request"}
    content = {
        "application/json": {"schema": {"$ref": "#/components/schemas/Failure"}, "example": example}
    }
    components["responses"] = {
        status: {"description": text, "content": content} for status, text in _ERRORS.items()
    }
    schemes = components["securitySchemes"] = deepcopy(_SCHEMES)
    paths: dict[str, Json] = {}
    for handler, terms in (routes := documented(app)):
        method = terms.method.lower()
        operation = written["paths"][terms.path.rstrip("/")][method]
        paths.setdefault(terms.path, {})[method] = _describe(operation, handler, terms)
        if header := terms.guard.key_header:
            schemes[header] = {"type": "apiKey", "in": "header", "name": header}
    for name, text in _docstrings(handler for handler, _ in routes).items():
        components["schemas"].get(name, {})["description"] = text
    return written | {"paths": paths}


def _docstrings(handlers: Iterable[HTTPRouteHandler]) -> dict[str, str]:
    """Those of the structs that the routes take and give, which Litestar leaves out."""
    fields: list[FieldDefinition | None] = []
    for signature in (handler.parsed_fn_signature for handler in handlers):
        fields += [*signature.return_type.inner_types, signature.parameters.get("data")]
    kinds = [field.annotation for field in fields if field]
    _, schemas = msgspec.json.schema_components(kinds, schema_hook=_timestamp)
    return {name: each["description"] for name, each in schemas.items() if "description" in each}


def _describe(operation: Json, handler: HTTPRouteHandler, terms: RouteTerms) -> Json:
    guard, opt = terms.guard, handler.opt
    summary, _, rest = operation.get("description", "").partition("\n")
    schemes = [*(_SCHEMES if guard.feed_keys else ["bearer"]), *filter(None, [guard.key_header])]
    optional = "anyone" in guard.roles or guard.community
    operation |= {
        "summary": summary,
        "description": " ".join(rest.split()),
        "security": [*({name: []} for name in schemes), *[{}] * optional],
        "x-allow": guard.roles[0] if len(guard.roles) == 1 else list(guard.roles),
        "x-rate-class": terms.rate,
        "parameters": operation.get("parameters", []) + [_IDEMPOTENCY_KEY] * ("idempotent" in opt),
    }
    for parameter in operation["parameters"]:
        if parameter["schema"].get("format") == "uri":  # Litestar's word for the rest of a path
            parameter["schema"] = {"type": "string"}
    if "consumes" in opt:
        operation["requestBody"] = {"required": True, "content": {opt["consumes"]: _FILE}}
    elif hasattr(terms.data, "__struct_fields__"):
        fields = msgspec.structs.fields(terms.data)
        operation["requestBody"]["required"] = any(field.required for field in fields)
    operation["responses"][str(handler.status_code)]["description"] = "Success."
    operation["responses"].pop("400", None)  # Litestar's own form, which is never sent
    if "refusal" in opt:
        # Another protocol has its own form of errors, and its own status for a bad credential.
        sample = opt["refusal"](Unauthorised(""))
        content: Json = {sample.media_type: {}}
        operation["responses"] |= {
            str(sample.status_code): {"description": _ERRORS["401"], "content": content},
            "default": {"description": _ERRORS["default"], "content": content},
        }
    else:
        operation["responses"] |= {s: {"$ref": f"#/components/responses/{s}"} for s in _ERRORS}
    return operation
