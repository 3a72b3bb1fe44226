"""The OpenAPI document, made from the same declarations that serve the requests."""

from typing import Any, get_origin

import msgspec

from vedette_runtime import __version__
from vedette_runtime.errors import Unauthorised
from vedette_runtime.service import Service
from vedette_runtime.web.replies import refusal
from vedette_runtime.web.routing import Route
from vedette_schema.wire import Collection, Failure, Success, Timestamp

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
_SECURITY = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "A key as the password."},
    "key": {"type": "apiKey", "in": "query", "name": "key", "description": "Feed keys only."},
}


def document(service: Service[Any]) -> Json:
    kinds = [Failure, *(kind for route in service.routes for kind in _types(route).values())]
    refs, components = msgspec.json.schema_components(
        kinds, schema_hook=_custom, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(kinds, refs, strict=True))
    paths: dict[str, Json] = {}
    for route in service.routes:
        operation = _operation(route, schemas, components)
        paths.setdefault(route.template, {})[route.method.lower()] = operation
    key_headers = {
        route.key_header: {"type": "apiKey", "in": "header", "name": route.key_header}
        for route in service.routes
        if route.key_header
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"Vedette {service.name}",
            "description": service.summary,
            "version": __version__,
        },
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": _SECURITY | key_headers,
            "responses": {
                code: {"description": text, "content": _json(schemas[Failure])}
                for code, text in _ERRORS.items()
            },
        },
    }


def _types(route: Route) -> Json:
    types: Json = {name: route.hints[name] for name in ("body", "query") if name in route.hints}
    if route.produces is None:
        result = route.answers or route.hints["return"]
        types["answer"] = result if get_origin(result) is Collection else Success[result]  # type: ignore[valid-type]
    return types


def _operation(route: Route, schemas: dict[Any, Json], components: Json) -> Json:
    found = {name: schemas[kind] for name, kind in _types(route).items()}
    own = {name: components[ref["$ref"].rpartition("/")[2]] for name, ref in found.items()}
    summary, _, description = (route.handler.__doc__ or "").partition("\n")
    content = _json(found["answer"]) if route.produces is None else {route.produces: {}}
    operation: Json = {
        "operationId": route.handler.__name__,
        "tags": [route.topic],
        "summary": summary,
        "description": " ".join(description.split()),
        "security": _security(route),
        "x-allow": route.allow,
        "x-rate-class": route.rate,
        "parameters": _parameters(route, own.get("query", {})),
        "responses": {str(route.status): {"description": "Success.", "content": content}}
        | _errors(route),
    }
    if route.answers or (route.feed and route.produces and route.refuse is refusal):
        operation["responses"]["304"] = {"description": "Unchanged."}
    if "body" in found:
        required = bool(own["body"].get("required"))
        operation["requestBody"] = {"required": required, "content": _json(found["body"])}
    elif route.consumes:
        operation["requestBody"] = {"required": True, "content": {route.consumes: {}}}
    return operation


def _errors(route: Route) -> Json:
    if route.refuse is refusal:
        return {code: {"$ref": f"#/components/responses/{code}"} for code in _ERRORS}
    # A foreign protocol has its own form of errors, and its own status for a bad credential.
    sample = route.refuse(Unauthorised(""))
    content: Json = {sample.headers["content-type"]: {}}
    return {
        str(sample.status): {"description": _ERRORS["401"], "content": content},
        "default": {"description": _ERRORS["default"], "content": content},
    }


def _parameters(route: Route, query: Json) -> list[Json]:
    text = {"type": "string"}
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": text} for name in route.parameters
    ]
    parameters += [
        {"name": name, "in": "query", "required": name in query["required"], "schema": _plain(each)}
        for name, each in query.get("properties", {}).items()
    ]
    if route.idempotent:
        schema = text | {"maxLength": 255}
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": schema})
    return parameters


def _plain(schema: Json) -> Json:
    """A query has no null: an optional parameter is left out."""
    options = [option for option in schema.get("anyOf", []) if option != {"type": "null"}]
    rest = {name: value for name, value in schema.items() if name != "anyOf" and value is not None}
    return (options[0] if options else {}) | rest


def _security(route: Route) -> list[Json]:
    schemes = list(_SECURITY) if route.feed else ["bearer"]
    if route.key_header:
        schemes.append(route.key_header)
    optional = route.allow == "anyone" or route.community
    return [*({name: []} for name in schemes), *[{}] * optional]


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _custom(kind: type) -> Json:
    if kind is Timestamp:
        return {"type": "string", "format": "date-time"}
    raise NotImplementedError
