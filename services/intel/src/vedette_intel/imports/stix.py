"""Reads STIX 2.0 and 2.1. Only indicators count: a bare observable may be a victim's."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vedette_intel.imports import details, stix_patterns
from vedette_intel.imports.entry import Entry, Item
from vedette_schema.indicators import Indicator, InvalidIndicator
from vedette_schema.intel import Problem
from vedette_schema.wire import Object

_NAMED = {"campaign": "campaign", "report": "campaign", "malware": "malware"}
_LINKS = ("indicates", "related-to")


def objects(tops: list[Object]) -> list[Object]:
    """The objects of bundles and TAXII envelopes, or that stand alone. Empty for other JSON."""
    found = [each for top in tops for each in _objects(top.get("objects", top))]
    return found if any(map(_is_stix, found)) else []


def _is_stix(each: Object) -> bool:
    kind = _text(each, "type")
    if kind == "indicator" and "pattern" in each:
        return True
    return bool(kind) and _text(each, "id").startswith(f"{kind}--")


def read(found: list[Object]) -> Iterator[Item]:
    # A bundle may hold several versions of an object, of which the newest stands.
    ordered = sorted(found, key=lambda each: _text(each, "modified").rstrip("Z"))
    newest = {_text(each, "id"): each for each in ordered if _text(each, "id")}
    context = _context(newest)
    if not any(each.get("type") == "indicator" for each in found):
        yield Problem(1, "none of the STIX objects is an indicator")
    for number, each in enumerate(found, start=1):
        if each.get("type") != "indicator":
            continue
        current = newest.get(_text(each, "id"), each)
        if _text(current, "modified") != _text(each, "modified"):
            continue
        try:
            indicators = _indicators(each, current)
        except InvalidIndicator as error:
            yield Problem(number, str(error))
            continue
        said = details.read(_said(each) | context.get(_text(each, "id"), {}))
        yield from (Entry(indicator, *said) for indicator in indicators)


def _indicators(each: Object, current: Object) -> list[Indicator]:
    if details.flag(each.get("revoked")) or details.flag(current.get("revoked")):
        raise InvalidIndicator("the indicator is revoked")
    if "benign" in _labels(each):
        raise InvalidIndicator("the indicator is marked benign")
    if _text(each, "pattern_type").lower() not in ("", "stix"):
        raise InvalidIndicator("the pattern is not in the STIX language")
    return stix_patterns.read(_text(each, "pattern"))


def _said(each: Object) -> Object:
    phases = [phase.get("phase_name") for phase in _objects(each.get("kill_chain_phases"))]
    return {
        "labels": _labels(each) + phases,
        "confidencelevel": each.get("confidence"),
        "validfrom": each.get("valid_from"),
        "techniques": _techniques(each),
    }


def _context(newest: dict[str, Object]) -> dict[str, dict[str, list[str]]]:
    """The campaigns, malware and techniques of each indicator, by its id."""
    live = {id: each for id, each in newest.items() if not details.flag(each.get("revoked"))}
    said = {id: _contribution(each) for id, each in live.items()}
    context: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    links = [
        (_text(each, "source_ref"), _text(each, "target_ref"))
        for each in live.values()
        if each.get("relationship_type") in _LINKS
    ]
    for id, each in live.items():
        if each.get("type") == "report":
            links += [
                (r, id) for r in details.listed(each.get("object_refs")) if isinstance(r, str)
            ]
    for source, target in links:
        for name, values in said.get(target, {}).items():
            context[source][name] += values
    # A bundle about one campaign often leaves the links to it unsaid.
    subjects = [id for id in live if "campaign" in said[id]]
    if len(subjects) == 1 and subjects[0] not in {target for _, target in links}:
        for id in live:
            context[id]["campaign"] = said[subjects[0]]["campaign"]
    return context


def _contribution(each: Object) -> dict[str, list[str]]:
    kind = _text(each, "type")
    if kind in _NAMED:
        return {_NAMED[kind]: details.names([_text(each, "name")])}
    return {"mitreids": _techniques(each)} if kind == "attack-pattern" else {}


def _techniques(each: Object) -> list[str]:
    references = _objects(each.get("external_references"))
    return details.techniques(_text(reference, "external_id") for reference in references)


def _labels(each: Object) -> list[Any]:
    return details.listed(each.get("indicator_types")) + details.listed(each.get("labels"))


def _text(each: Object, name: str) -> str:
    return value if isinstance(value := each.get(name), str) else ""


def _objects(value: Any) -> list[Object]:
    return [each for each in details.listed(value) if isinstance(each, dict)]
