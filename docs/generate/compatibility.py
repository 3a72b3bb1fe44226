"""Writes the OpenAPI documents in docs/api, unless a client of the present ones would break."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vedette_runtime.web.openapi import document
from vedette_schema.access import ROLES, includes

from .apps import SERVICES, app_named

Json = dict[str, Any]
_FOLDER = Path(__file__).parents[2] / "docs/api"
_PLACE = ("scheme", "in", "name")
_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def documents() -> dict[Path, Json]:
    return {_FOLDER / f"{name}.json": document(app_named(name)) for name in SERVICES}


class Comparison:
    """A request that was valid must stay so, and an answer must keep all that it promised."""

    def __init__(self, old: Json, new: Json) -> None:
        self._old, self._new = old, new

    def breaks(self) -> Iterator[str]:
        schemes = self._new["components"]["securitySchemes"]
        for name, scheme in self._old["components"]["securitySchemes"].items():
            if any(schemes.get(name, {}).get(key) != scheme.get(key) for key in _PLACE):
                yield f"the credential {name} travels differently"
        for path, operations in self._old["paths"].items():
            for method, old in operations.items():
                new = self._new["paths"].get(path, {}).get(method)
                faults = self._operation(old, new) if new else ["is gone"]
                yield from (f"{method.upper()} {path}: {fault}" for fault in faults)

    def _operation(self, old: Json, new: Json) -> Iterator[str]:
        if lost := _admitted(old) - _admitted(new):
            yield f"no longer admits {', '.join(sorted(lost))}"
        if any(scheme not in new["security"] for scheme in old["security"]):
            yield "no longer takes a kind of credential"
        yield from self._schema(_request(old), _request(new), "request", sent=True)
        for status, answer in old["responses"].items():
            for media, content in answer.get("content", {}).items():
                kept = (
                    new["responses"]
                    .get(status, {})
                    .get("content", {})
                    .get(media.removesuffix("; charset=utf-8"))
                )
                if kept is None:
                    yield f"no longer answers {status} with {media}"
                else:
                    schemas = content.get("schema", {}), kept.get("schema", {})
                    yield from self._schema(*schemas, "answer", sent=False)

    def _schema(self, old: Json, new: Json, at: str, *, sent: bool) -> Iterator[str]:
        """Each form that a client may send, or now be given, needs a match on the other side."""
        olds, news = _forms(old, self._old), _forms(new, self._new)
        pairs = [[(o, n) for n in news] for o in olds]
        for row in pairs if sent else map(list, zip(*pairs, strict=True)):
            alike = [(o, n) for o, n in row if _fits(*((o, n) if sent else (n, o)))]
            faults = [list(self._form(*pair, at, sent=sent)) for pair in alike]
            yield from min(faults, key=len, default=[f"{at} has another type"])

    def _form(self, old: Json, new: Json, at: str, *, sent: bool) -> Iterator[str]:
        before, after = set(old.get("required", ())), set(new.get("required", ()))
        for name in sorted(after - before if sent else before - after):
            yield f"{at}.{name} {'is now required' if sent else 'may now be missing'}"
        for name, field in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self._schema(field, new["properties"][name], f"{at}.{name}", sent=sent)
            else:
                yield f"{at}.{name} is gone"
        for inner in ("items", "additionalProperties"):
            if isinstance(old.get(inner), dict) and isinstance(new.get(inner, {}), dict):
                yield from self._schema(old[inner], new.get(inner, {}), f"{at}[]", sent=sent)
        if "enum" in new and (lost := set(old.get("enum", ())) - set(new["enum"])):
            yield f"{at} has lost {', '.join(sorted(map(str, lost)))}"
        if sent:
            yield from (f"{at} has a stricter {rule}" for rule in _stricter(old, new))
            if old.get("default") not in (None, [], {}) and old["default"] != new.get("default"):
                yield f"{at} has another default"


def _admitted(operation: Json) -> set[str]:
    match operation["x-allow"]:
        case "anyone":
            return {*ROLES, "a session"}
        case "session":
            return {"a session"}
        case allow:
            needed = allow if isinstance(allow, list) else [allow]
            return {held for held in ROLES if any(includes(held, role) for role in needed)}


def _request(operation: Json) -> Json:
    """The parameters and the body, as the fields of one object."""
    fields = {f"{each['in']}.{each['name']}": each for each in operation["parameters"]}
    if body := operation.get("requestBody"):
        # A file's bytes have no form that could change.
        fields["body"] = body | body["content"].get("application/json", {})
    return {
        "properties": {name: each.get("schema", {}) for name, each in fields.items()},
        "required": [name for name, each in fields.items() if each.get("required")],
    }


def _forms(schema: Json, within: Json) -> list[Json]:
    """The alternatives of a schema, each of one type, however the document spells them."""
    rest = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf")}
    if "$ref" in schema:
        return _forms(within["components"]["schemas"][schema["$ref"].split("/")[-1]] | rest, within)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [form for each in options for form in _forms(each | rest, within)]
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        texts = schema | {"type": "string", "enum": [each for each in values if each is not None]}
        return [texts, {"type": "null"}] if None in values else [texts]
    return [{"type": "null"} if schema.get("type") == "null" else schema]


def _fits(given: Json, taken: Json) -> bool:
    kinds = given.get("type"), taken.get("type")
    return kinds[1] in (None, kinds[0]) or kinds == ("integer", "number")


def _stricter(old: Json, new: Json) -> Iterator[str]:
    yield from (r for r in _FLOORS if r in new and (r not in old or new[r] > old[r]))
    yield from (r for r in _CEILINGS if r in new and (r not in old or new[r] < old[r]))
    if "pattern" in new and new["pattern"] != old.get("pattern"):
        yield "pattern"
    if "enum" in new and "enum" not in old:
        yield "list of values"


if __name__ == "__main__":
    for file, present in documents().items():
        committed = json.loads(file.read_text()) if file.exists() else present
        if found := list(Comparison(committed, present).breaks()):
            sys.exit("\n".join([f"This would break the clients of {file.stem}:", *found]))
        file.write_text(json.dumps(present, indent=1) + "\n")
