"""Reads MISP events, of which only the attributes marked to_ids are meant for detection."""

import re
from collections.abc import Iterator
from typing import Any

from vedette_intel.imports import cells, details
from vedette_intel.imports.entry import Entry, Item
from vedette_schema import tables
from vedette_schema.indicators import Indicator, InvalidIndicator
from vedette_schema.intel import Problem
from vedette_schema.wire import Object

_SEVERITIES = {"1": "high", "2": "medium", "3": "low"}
_GALAXY = re.compile(r'misp-galaxy:(?:malpedia|ransomware|rat|botnet|mitre-malware)="([^"]+)"')


def events(tops: list[Object]) -> list[Object]:
    """The events in a download, a feed file or the answer to a search."""
    answers = (each for top in tops for each in _objects(top.get("response", top)))
    found = (event for each in answers for event in _events(each))
    return [event for event in found if event.keys() & {"Attribute", "Object", "Orgc"}]


def _events(answer: Object) -> list[Object]:
    if "to_ids" in answer and "value" in answer:
        return [{"Attribute": answer}]
    return _objects(answer.get("Event", answer))


def read(found: list[Object]) -> Iterator[Item]:
    attributes = [each for event in found for each in _attributes(event)]
    if attributes and not any(details.flag(each.get("to_ids")) for each, _ in attributes):
        unmarked = "no attribute has to_ids set, so none is meant for detection"
    else:
        unmarked = "to_ids is not set"
    for number, (attribute, shared) in enumerate(attributes, start=1):
        try:
            indicators = _indicators(attribute, unmarked)
        except InvalidIndicator as error:
            yield Problem(number, str(error))
            continue
        said = details.read(shared | _said(attribute))
        yield from (Entry(indicator, *said) for indicator in indicators)


def _attributes(event: Object) -> Iterator[tuple[Object, Object]]:
    """Each attribute, with what its event and its object say of it."""
    shared = _of_event(event)
    for attribute in _objects(event.get("Attribute")):
        # The answer to a search for attributes has each one's event inside it.
        own = attribute.get("Event")
        yield attribute, _of_event(own) if isinstance(own, dict) else shared
    for group in _objects(event.get("Object")):
        members = _objects(group.get("Attribute"))
        ports = [
            m.get("value") for m in members if m.get("object_relation") in ("port", "dst-port")
        ]
        context = shared | details.relevant({"ports": ports}) | _said(group)
        deleted = {"deleted": True} if details.flag(group.get("deleted")) else {}
        yield from ((member | deleted, context) for member in members)


def _of_event(event: Object) -> Object:
    level = event.get("threat_level_id")
    severity = _SEVERITIES.get(level) if isinstance(level, str) else None
    own = {"campaign": event.get("info"), "date": event.get("date"), "severity": severity}
    return details.relevant(own) | _said(event)


def _said(part: Object) -> Object:
    tags = [name for tag in _objects(part.get("Tag")) if isinstance(name := tag.get("name"), str)]
    said = {
        "category": part.get("category"),
        "firstseen": part.get("first_seen"),
        "lastseen": part.get("last_seen"),
        "mitreids": details.techniques(tags),
        "malware": [match[1] for tag in tags if (match := _GALAXY.fullmatch(tag))],
    }
    return {name: value for name, value in details.relevant(said).items() if value}


def _indicators(attribute: Object, unmarked: str) -> list[Indicator]:
    declared, value = attribute.get("type"), attribute.get("value")
    if not details.flag(attribute.get("to_ids")):
        raise InvalidIndicator(unmarked)
    if details.flag(attribute.get("deleted")):
        raise InvalidIndicator("the attribute is deleted")
    if not isinstance(declared, str) or not isinstance(value, str):
        raise InvalidIndicator("the attribute has no type or no value")
    if declared == "malware-sample":
        declared = "filename|md5"
    # MISP's types are a closed list, so an unfamiliar one is known not to be ours.
    if declared != "vulnerability" and not any(map(tables.kind, declared.split("|")[:2])):
        raise InvalidIndicator(f"the type {cells.shown(declared)} is not kept")
    return cells.read(value, declared)


def _objects(value: Any) -> list[Object]:
    return [each for each in details.listed(value) if isinstance(each, dict)]
