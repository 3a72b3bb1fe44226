"""Writes the API and settings pages under docs/ from the code. `make docs` runs it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import inspect

from vedette_domain.settings import DomainSettings
from vedette_runtime.decoding.lenient import choices, strip
from vedette_runtime.settings import Settings, variables
from vedette_runtime.web.openapi import Json, document

from .apps import SERVICES, app_named

DOCS = Path(__file__).resolve().parents[2] / "docs"
_NOTICE = "<!-- Written by `make docs`. Change the code, not this page. -->"
_BOUNDS = (
    ("minimum", "maximum", ""),
    ("minLength", "maxLength", " characters"),
    ("minItems", "maxItems", " items"),
    ("minProperties", "maxProperties", " keys"),
)
_SCHEMES = {"basic": "a key as the Basic password", "key": "a feed key as `?key=`"}


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |"
        for line in lines
    )


def _page(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [f"# {title}", _NOTICE, *blocks])) + "\n"


def _literal(value: object) -> str:
    return f"`{value if value and isinstance(value, str) else json.dumps(value)}`"


def _span(least: float | None, most: float | None) -> str:
    if least is None:
        return "" if most is None else f"at most {most:,}"
    return f"at least {least:,}" if most is None else f"{least:,} to {most:,}"


def _limits(schema: Json) -> Iterator[str]:
    for least, most, unit in _BOUNDS:
        if span := _span(schema.get(least), schema.get(most)):
            yield span + unit
    for name, word in (("exclusiveMinimum", "over"), ("exclusiveMaximum", "under")):
        if name in schema:
            yield f"{word} {schema[name]:,}"


def _description(schema: Json) -> str:
    options = [schema, *schema.get("oneOf", [])]
    return next((each["description"] for each in options if "description" in each), "")


def _not_null(schema: Json) -> Json:
    """A query has no null: an optional parameter is left out."""
    if "enum" in schema:
        return schema | {"enum": [each for each in schema["enum"] if each is not None]}
    return schema["oneOf"][0] if "oneOf" in schema else schema


class ApiPage:
    """One service's routes by topic, and then each type that they mention."""

    def __init__(self, openapi: Json) -> None:
        self._openapi = openapi
        self._schemas: Json = openapi["components"]["schemas"]
        self._linked: set[str] = set()

    def render(self) -> str:
        topics: dict[str, list[str]] = {}
        for path, methods in self._openapi["paths"].items():
            for method, operation in methods.items():
                blocks = topics.setdefault(operation["tags"][0], [])
                blocks += [f"### `{method.upper()} {path}`", *self._route(operation)]
        info = self._openapi["info"]
        return _page(
            f"{info['title']} API",
            [
                f"{info['description']} The [conventions](README.md) cover errors, roles and rate "
                "classes. An answer's type is that of `data`. A field marked `?` may be absent.",
                " · ".join(f"[{name}](#{name.lower().replace(' ', '-')})" for name in topics),
                *(block for name, blocks in topics.items() for block in (f"## {name}", *blocks)),
                "## Types",
                *self._types(),
            ],
        )

    def _route(self, operation: Json) -> Iterator[str]:
        yield f"{operation['summary']} {operation['description']}".strip()
        facts = [f"Who: {self._who(operation)}. Rate class: {operation['x-rate-class']}."]
        if body := operation.get("requestBody"):
            facts.append(f"Body{'' if body['required'] else ', optional'}: {self._content(body)}")
        for status, answer in operation["responses"].items():
            if "$ref" not in answer:
                facts.append(f"Answer {status}: {self._content(answer) or answer['description']}")
        parameters = operation["parameters"]
        facts += [f"Takes `{each['name']}`." for each in parameters if each["in"] == "header"]
        yield "\n".join(f"- {fact}" for fact in facts)
        if query := [each for each in parameters if each["in"] == "query"]:
            rows = [
                self._field(each["name"], _not_null(each["schema"]), each["required"])
                for each in query
            ]
            yield _table(("Query", "Type", "Notes"), rows)

    def _who(self, operation: Json) -> str:
        allow, security = operation["x-allow"], operation["security"]
        if allow in ("anyone", "session"):
            return "anyone" if allow == "anyone" else "any signed-in user, but no key"
        who = " or ".join(map(_literal, [allow] if isinstance(allow, str) else allow))
        if {} in security:
            who += ", or anyone while the community tier is on"
        schemes = _SCHEMES | {
            name: f"a key in the header `{scheme['name']}`"
            for name, scheme in self._openapi["components"]["securitySchemes"].items()
            if scheme.get("in") == "header"
        }
        if ways := [text for name, text in schemes.items() if {name: []} in security]:
            who += f"; also takes {' or '.join(ways)}"
        return who

    def _content(self, part: Json) -> str:
        return " or ".join(
            self._unwrapped(content["schema"])
            if "$ref" in content.get("schema", {})
            else f"raw `{media_type}`"
            for media_type, content in part.get("content", {}).items()
        )

    def _unwrapped(self, schema: Json) -> str:
        name = schema.get("$ref", "").rpartition("/")[2]
        fields = self._schemas.get(name, {}).get("properties", {})
        if not {"ok", "data"} <= fields.keys():
            return self._type(schema)
        return self._type(fields["data"]) + (", paged" if "pagination" in fields else "")

    def _type(self, schema: Json) -> str:
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            self._linked.add(name)
            return f"[{name}](#type-{name.lower().replace('.', '')})"
        if options := schema.get("oneOf"):
            ordered = sorted(options, key=lambda option: option == {"type": "null"})
            return " or ".join(map(self._type, ordered))
        if "enum" in schema or "const" in schema:
            text = ", ".join(map(_literal, schema.get("enum") or [schema["const"]]))
        elif "prefixItems" in schema:
            return f"list of ({'; '.join(map(self._type, schema['prefixItems']))})"
        elif schema.get("items"):
            text = f"list of {self._inner(schema['items'])}"
        elif schema.get("additionalProperties"):
            keys = self._inner({"type": "string"} | schema.get("propertyNames", {}))
            text = f"map from {keys} to {self._inner(schema['additionalProperties'])}"
        else:
            text = "timestamp" if schema.get("format") == "date-time" else schema.get("type", "any")
        limits = ", ".join(_limits(schema))
        return f"{text} ({limits})" if limits else text

    def _inner(self, schema: Json) -> str:
        several = "oneOf" in schema or "enum" in schema or any(_limits(schema))
        return f"({self._type(schema)})" if several else self._type(schema)

    def _field(self, name: str, schema: Json, required: bool) -> Sequence[str]:
        default = schema.get("default")
        note = "" if default in (None, [], {}) else f"Default {_literal(default)}."
        mark = "" if required else "?"
        return f"`{name}`{mark}", self._type(schema), f"{note} {_description(schema)}"

    def _types(self) -> list[str]:
        done: dict[str, str] = {}
        while waiting := self._linked - done.keys():  # a type may link further ones
            done |= {name: self._definition(self._schemas[name]) for name in waiting}
        return [f"### Type {name}\n\n{done[name]}" for name in sorted(done)]

    def _definition(self, schema: Json) -> str:
        rows = [
            self._field(name, field, name in schema.get("required", ()))
            for name, field in schema.get("properties", {}).items()
        ]
        shape = _table(("Field", "Type", "Notes"), rows) if rows else self._type(schema)
        return f"{' '.join(_description(schema).split())}\n\n{shape}".strip()


def _values(kind: inspect.Type) -> str:
    kind = strip(kind)
    if isinstance(kind, inspect.VarTupleType):
        return f"list of {_values(kind.item_type)}"
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        return _span(kind.ge, kind.le) or "number"
    if isinstance(kind, inspect.BoolType):
        return "`true`, `false`"
    return ", ".join(map(_literal, choices(kind) or ())) or "text"


def _settings(kind: type[Settings]) -> Iterator[Sequence[str]]:
    for name, field in variables(kind):
        value = field.default
        if isinstance(value, tuple):
            value = ",".join(map(str, value)) or None
        default = "required" if field.required else "" if value is None else _literal(value)
        about = field.type.extra_json_schema if isinstance(field.type, inspect.Metadata) else None
        yield f"`{name}`", default, _values(field.type), _description(about or {})


def settings_page() -> str:
    heads = ("Variable", "Default", "Values", "Meaning")
    each = {service.name: list(_settings(service.settings)) for service in SERVICES.values()}
    shared = [
        row for row in _settings(DomainSettings) if all(row in rows for rows in each.values())
    ]
    blocks = [
        "Each service reads environment variables when it starts, and stops at a bad value. An "
        "empty one counts as unset. Commas or spaces separate a list. Add `_FILE` to any name to "
        "read its value from a file. "
        "[`vedette up`](../operations/running.md) changes some defaults.",
        "## Every service",
        _table(heads, shared),
    ]
    for name, rows in each.items():
        blocks += [f"## {name.title()}", _table(heads, (row for row in rows if row not in shared))]
    return _page("Settings", blocks)


def pages() -> dict[Path, str]:
    api = {
        DOCS / "api" / f"{name}.md": ApiPage(document(app_named(name))).render()
        for name in SERVICES
    }
    return api | {DOCS / "reference/settings.md": settings_page()}


if __name__ == "__main__":
    for file, content in pages().items():
        file.write_text(content, encoding="utf-8")
