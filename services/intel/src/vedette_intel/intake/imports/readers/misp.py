"""Reads MISP events, of which only the attributes marked to_ids are meant for detection."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from vedette_intel.intake.imports.entry import Entry, Item, Marking, Notice, Withdrawal
from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.records import cells, dates, details, markings, versions
from vedette_intel.model import context
from vedette_intel.model.context import Context
from vedette_schema.indicators import Indicator, InvalidIndicator
from vedette_schema.intel import Problem
from vedette_schema.markings import rank
from vedette_schema.wire import Object, Timestamp

_SEVERITIES = {"1": "high", "2": "medium", "3": "low"}
_GALAXY = re.compile(r'misp-galaxy:(?:malpedia|ransomware|rat|botnet|mitre-malware)="([^"]+)"')
# A cluster's galaxy and name. MITRE's names end in an id, as in "Turla - G0010".
_CLUSTER = re.compile(r'misp-galaxy:([\w-]+)="(.+?)(?: - [GS][0-9]{4})?"')
_ACTORS = re.compile(r"threat-actor|microsoft-activity-group|mitre-[\w-]*intrusion-set")
_FAMILIES = re.compile(
    r"malpedia|ransomware|rat|botnet|backdoor|banker|stealer|android|tool|exploit-kit"
    r"|mitre-[\w-]*malware"
)
_FALSE_POSITIVE = re.compile(
    r'false-positive:(?:risk="?(?:very-)?high"?|confirmed(?:="?true"?)?)'
    r'|(?:.*[:=])?"?(?:likely[ _-])?false[ _-]?positive"?',
    re.IGNORECASE,
)
# The distributions "your organisation only" and "sharing group".
_WITHHELD = ("0", "4")


class _Scope(NamedTuple):
    """What holds for an event, an object or an attribute, and for all that is inside it."""

    event: str
    said: Object
    marking: Marking = markings.UNMARKED
    modified: Timestamp | None = None
    deleted: bool = False
    false_positive: bool = False
    about: Context | None = None


def events(tops: list[Object]) -> list[Object]:
    """The events in a download, a feed file or the answer to a search."""
    answers = (each for top in tops for each in _objects(top.get("response", top)))
    found = (event for each in answers for event in _events(each))
    return [event for event in found if event.keys() & {"Attribute", "Object", "Orgc"}]


def _events(answer: Object) -> list[Object]:
    if "to_ids" in answer and "value" in answer:
        return [{"Attribute": answer}]
    return _objects(answer.get("Event", answer))


def read(found: list[Object], calendar: dates.Calendar) -> Iterator[Item]:
    attributes = [list(_attributes(event)) for event in found]
    for number, (attribute, scope) in enumerate(chain.from_iterable(attributes), start=1):
        try:
            yield from _items(attribute, _inside(scope, attribute), calendar)
        except InvalidIndicator as error:
            yield Problem(number, str(error))
    flags = [[details.flag(each.get("to_ids")) for each, _ in event] for event in attributes]
    if unmarked := sum(bool(each) and not any(each) for each in flags):
        where = "the event" if len(found) == 1 else f"{unmarked:,} of the {len(found):,} events"
        yield Notice(f"In {where}, no attribute has to_ids set, so none is meant for detection.")


def _items(attribute: Object, scope: _Scope, calendar: dates.Calendar) -> list[Item]:
    idle = scope.false_positive or not details.flag(attribute.get("to_ids"))
    parts = (scope.event, _text(attribute, "type"), _text(attribute, "value"))
    name = _text(attribute, "uuid").lower() or " ".join(parts)
    version = versions.of(name, scope.modified, idle or scope.deleted)
    if scope.deleted:
        return [Withdrawal(version, scope.marking)]
    said = details.read(scope.said, calendar)._replace(about=scope.about)
    return [
        Entry(indicator, *said, context=idle, marking=scope.marking, version=version)
        for indicator in _indicators(attribute)
    ]


def _attributes(event: Object) -> Iterator[tuple[Object, _Scope]]:
    """Each attribute, with what its event and its object say of it."""
    shared = _of_event(event)
    for attribute in _objects(event.get("Attribute")):
        # The answer to a search for attributes has each one's event inside it.
        own = attribute.get("Event")
        scope = _of_event(own, shared.marking) if isinstance(own, dict) else shared
        for group in _objects(attribute.get("Object")):
            scope = _inside(scope, group)
        yield attribute, scope
    for group in _objects(event.get("Object")):
        members, scope = _objects(group.get("Attribute")), _inside(shared, group)
        ports = [
            each.get("value")
            for each in members
            if each.get("object_relation") in ("port", "dst-port")
            and markings.covers(scope.marking, _marking(each, scope.marking))
        ]
        scope = scope._replace(said=scope.said | details.relevant({"ports": ports}))
        yield from ((member, scope) for member in members)


def _of_event(event: Object, marking: Marking = markings.UNMARKED) -> _Scope:
    severity = _SEVERITIES.get(_text(event, "threat_level_id"))
    own = {"campaign": event.get("info"), "date": event.get("date"), "severity": severity}
    name = _text(event, "uuid").lower() or _text(event, "info")
    date = dates.read(event.get("date"))
    scope = _inside(_Scope(name, details.relevant(own), marking, date), event)
    # Any edit moves an event's timestamp, so it says little of an attribute's age.
    if date:
        scope.said.pop("modified", None)
    return scope._replace(about=context.merged(_about_event(event, scope.marking), scope.about))


def _about_event(event: Object, marking: Marking) -> Context | None:
    """Its title, with the links and actors among those attributes that are no more restricted."""

    def values(kind: str) -> list[str]:
        return [
            _text(each, "value")
            for each in _objects(event.get("Attribute"))
            if each.get("type") == kind
            and each.get("category") != "Internal reference"
            and not details.flag(each.get("deleted"))
            and markings.covers(marking, _marking(each, marking))
        ]

    return context.of(
        reports=markings.tellable(marking, [_text(event, "info")]),
        actors=values("threat-actor"),
        references=values("link"),
    )


def _about(part: Object, marking: Marking) -> Context | None:
    tags = _shareable_tags(part)
    clusters = [match.groups() for tag in tags if (match := _CLUSTER.fullmatch(tag))]
    return context.of(
        malware=[name for galaxy, name in clusters if _FAMILIES.fullmatch(galaxy)],
        actors=[name for galaxy, name in clusters if _ACTORS.fullmatch(galaxy)],
        # Techniques are in `mitreIds`, and would crowd out the other tags.
        tags=details.tags(tag for tag in tags if "attack-pattern=" not in tag),
        comments=markings.tellable(marking, [_text(part, "comment")]),
    )


def _shareable_tags(part: Object) -> list[str]:
    """Its tags and galaxy clusters, but not those that MISP itself would keep from others."""
    links = _objects(part.get("EventTag")) + _objects(part.get("AttributeTag"))
    holders = [part, *filter(_is_shareable, links)]
    tags = (tag for holder in holders for tag in details.listed(holder.get("Tag")))
    named = ({"name": tag} if isinstance(tag, str) else tag for tag in tags)
    names = [_text(tag, "name").strip() for tag in _objects(list(named)) if _is_shareable(tag)]
    withheld = set()
    for galaxy in _objects(part.get("Galaxy")):
        for cluster in _objects(galaxy.get("GalaxyCluster")):
            kind = _text(cluster, "type") or _text(galaxy, "type")
            name = f'misp-galaxy:{kind}="{_text(cluster, "value")}"'
            if not _is_shareable(cluster):
                withheld |= {name, _text(cluster, "tag_name")}
            elif _CLUSTER.fullmatch(name):
                names.append(name)
    return [name for name in names if name not in withheld]


def _is_shareable(tag: Object) -> bool:
    restricted = tag.get("distribution") in _WITHHELD and not details.flag(tag.get("default"))
    unexported = details.flag(tag.get("exportable")) is False
    return not (restricted or unexported or details.flag(tag.get("local")))


def _inside(outer: _Scope, part: Object) -> _Scope:
    tags = _tags(part)
    modified = dates.read(part.get("timestamp"))
    said = {
        "category": part.get("category"),
        "firstseen": part.get("first_seen"),
        "lastseen": part.get("last_seen"),
        "modified": part.get("timestamp") if modified else None,
        "mitreids": details.techniques(tags),
        "malware": [match[1] for tag in tags if (match := _GALAXY.fullmatch(tag))],
    }
    # Deleting an object may leave the timestamps of its attributes as they were.
    if outer.deleted and outer.modified and modified:
        modified = max(modified, outer.modified)
    marking = _marking(part, outer.marking)
    return _Scope(
        outer.event,
        outer.said | {name: value for name, value in details.relevant(said).items() if value},
        marking,
        modified or outer.modified,
        outer.deleted or bool(details.flag(part.get("deleted"))),
        outer.false_positive or any(map(_FALSE_POSITIVE.fullmatch, tags)),
        context.merged(outer.about, _about(part, marking)),
    )


def _marking(part: Object, outer: Marking) -> Marking:
    own = markings.within({"tags": _tags(part), "tlp": part.get("tlp")})
    # An attribute with restricted distribution stays restricted inside a TLP:CLEAR event.
    if part.get("distribution") in _WITHHELD and not own.stated and not rank(outer.stated):
        own = markings.DOUBTFUL
    return markings.strictest(outer, own)


def _tags(part: Object) -> list[str]:
    links = _objects(part.get("EventTag")) + _objects(part.get("AttributeTag"))
    tags = (tag for holder in (part, *links) for tag in details.listed(holder.get("Tag")))
    names = (tag.get("name") if isinstance(tag, dict) else tag for tag in tags)
    return [name.strip() for name in names if isinstance(name, str)]


def _indicators(attribute: Object) -> list[Indicator]:
    declared, value = attribute.get("type"), attribute.get("value")
    if not isinstance(declared, str) or not isinstance(value, str):
        raise InvalidIndicator("the attribute has no type or no value")
    if declared == "malware-sample":
        declared = "filename|md5"
    # MISP's types are a closed list, so one that we do not know holds no indicator.
    if declared != "vulnerability" and not any(map(tables.kind, declared.split("|")[:2])):
        raise InvalidIndicator(f"the type {cells.shown(declared)} is not kept")
    return cells.read(value, declared)


def _text(part: Object, name: str) -> str:
    return value if isinstance(value := part.get(name), str) else ""


def _objects(value: Any) -> list[Object]:
    return [each for each in details.listed(value) if isinstance(each, dict)]
