"""Reads STIX 2.0 and 2.1. Only indicators count: a bare observable may be a victim's."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vedette_intel.intake.imports.entry import Entry, Item, Marking, Notice, Withdrawal
from vedette_intel.intake.imports.readers import stix_patterns
from vedette_intel.intake.imports.readers.stix_markings import Definitions
from vedette_intel.intake.imports.records import dates, details, markings, versions
from vedette_schema.indicators import Indicator, InvalidIndicator
from vedette_schema.intel import Problem
from vedette_schema.wire import EPOCH, Object, Timestamp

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


def read(found: list[Object], calendar: dates.Calendar) -> Iterator[Item]:
    # A bundle may hold several versions of an object, of which the newest stands.
    newest = {_text(each, "id"): each for each in sorted(found, key=_age) if _text(each, "id")}
    definitions = Definitions(found)
    marking_by_id = {id: definitions.marking(each) for id, each in newest.items()}
    context, exposed = _context(newest, marking_by_id)
    if not any(each.get("type") == "indicator" for each in found):
        yield Problem(1, "none of the STIX objects is an indicator")
    for number, each in enumerate(found, start=1):
        id = _text(each, "id")
        if each.get("type") != "indicator" or _age(each) != _age(newest.get(id, each)):
            continue
        marking = markings.strictest(
            definitions.marking(each), marking_by_id.get(id, markings.UNMARKED)
        )
        try:
            yield from _items(each, context.get(id, {}), marking, calendar)
        except InvalidIndicator as error:
            yield Problem(number, str(error))
    if exposed:
        yield Notice(
            f"{exposed:,} of the indicators have no marking, but belong to a restricted report or "
            "campaign. Its name was left out. To restrict them too, import with tlp (--tlp)."
        )


def _items(
    each: Object, context: Object, marking: Marking, calendar: dates.Calendar
) -> Iterator[Item]:
    modified, withdrawn = _age(each)
    id = _text(each, "id")
    version = versions.of(id, modified, withdrawn) if id else None
    if withdrawn:
        if not version:
            raise InvalidIndicator("the indicator is revoked or benign, and has no id")
        yield Withdrawal(version, marking)
        return
    try:
        indicators = _indicators(each)
    except InvalidIndicator:
        # A revision replaces the version before it, even if its own pattern is of no use here.
        if version and modified > (dates.read(each.get("created")) or modified):
            yield Withdrawal(versions.of(id, modified, withdrawn=True), marking)
        raise
    said = details.read(_said(each) | context, calendar)
    yield from (Entry(one, *said, marking=marking, version=version) for one in indicators)


def _age(each: Object) -> tuple[Timestamp, bool]:
    """When a version was made, and whether it withdraws, which wins at equal times."""
    modified = dates.read(each.get("modified")) or dates.read(each.get("created")) or EPOCH
    return modified, bool(details.flag(each.get("revoked"))) or "benign" in _labels(each)


def _indicators(each: Object) -> list[Indicator]:
    if _text(each, "pattern_type").lower() not in ("", "stix"):
        raise InvalidIndicator("the pattern is not in the STIX language")
    return stix_patterns.read(_text(each, "pattern"))


def _said(each: Object) -> Object:
    phases = [phase.get("phase_name") for phase in _objects(each.get("kill_chain_phases"))]
    return {
        "labels": _labels(each) + phases,
        "confidencelevel": each.get("confidence"),
        "validfrom": each.get("valid_from"),
        "validuntil": each.get("valid_until"),
        "modified": each.get("modified"),
        "techniques": _techniques(each),
    }


def _context(
    newest: dict[str, Object], marking_by_id: dict[str, Marking]
) -> tuple[dict[str, dict[str, list[str]]], int]:
    """The campaigns, malware and techniques of each indicator, by its id.

    What is marked more strictly than an indicator tells nothing about it. The number counts the
    indicators without a marking that lost a campaign so.
    """
    live = {id: each for id, each in newest.items() if not details.flag(each.get("revoked"))}
    said = {id: _contribution(each) for id, each in live.items()}
    context: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    exposed = set()
    for source, target, link in _links(live, said):
        if target not in live or live.get(source, {}).get("type") != "indicator":
            continue
        if markings.covers(
            marking_by_id[source], markings.strictest(marking_by_id[target], marking_by_id[link])
        ):
            for name, values in said[target].items():
                context[source][name] += values
        elif marking_by_id[source] == markings.UNMARKED and "campaign" in said[target]:
            exposed.add(source)
    return context, len(exposed)


def _links(
    live: dict[str, Object], said: dict[str, dict[str, list[str]]]
) -> list[tuple[str, str, str]]:
    """The ids of each link's source, its target, and the object that states it."""
    links = [
        (_text(each, "source_ref"), _text(each, "target_ref"), id)
        for id, each in live.items()
        if each.get("relationship_type") in _LINKS
    ]
    for id, each in live.items():
        if each.get("type") == "report":
            references = details.listed(each.get("object_refs"))
            links += [(source, id, id) for source in references if isinstance(source, str)]
    # A bundle about one campaign often leaves the links to it unsaid.
    subjects = [id for id in live if "campaign" in said[id]]
    if len(subjects) == 1 and subjects[0] not in {target for _, target, _ in links}:
        links += [(id, subjects[0], subjects[0]) for id in live]
    return links


def _contribution(each: Object) -> dict[str, list[str]]:
    kind = _text(each, "type")
    if kind in _NAMED:
        dated = {"published": [_text(each, "published")]} if kind == "report" else {}
        return {_NAMED[kind]: details.names([_text(each, "name")])} | dated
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
