"""Reads STIX 2.0 and 2.1. Only indicators count: a bare observable may be a victim's."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vedette_intel.intake.imports.entry import Entry, Item, Marking, Notice, Withdrawal
from vedette_intel.intake.imports.readers import stix_patterns
from vedette_intel.intake.imports.readers.stix_markings import Definitions
from vedette_intel.intake.imports.records import dates, details, markings, versions
from vedette_intel.model import context
from vedette_intel.model.context import Context
from vedette_schema.indicators import Indicator, InvalidIndicator
from vedette_schema.intel import Problem
from vedette_schema.wire import EPOCH, Object, Timestamp

_NAMED = {"campaign": "campaign", "report": "campaign", "malware": "malware"}
_LINKS = ("indicates", "related-to")
_ACTORS = ("threat-actor", "intrusion-set")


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
    linked, about, exposed = _linked(newest, marking_by_id)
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
            yield from _items(each, linked.get(id, {}), about.get(id), marking, calendar)
        except InvalidIndicator as error:
            yield Problem(number, str(error))
    if exposed:
        yield Notice(
            f"{exposed:,} of the indicators have no marking, but belong to a restricted report or "
            "campaign. Its name was left out. To restrict them too, import with tlp (--tlp)."
        )


def _items(
    each: Object, linked: Object, about: Context | None, marking: Marking, calendar: dates.Calendar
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
    about = context.merged(about, _about_itself(each, indicators, marking))
    said = details.read(_said(each) | linked, calendar)._replace(about=about)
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


def _about_itself(each: Object, indicators: list[Indicator], marking: Marking) -> Context | None:
    name = _text(each, "name")
    # Most tools name an indicator after its value or pattern.
    is_echo = name == each.get("pattern") or any(one.value in name.lower() for one in indicators)
    comments = ["" if is_echo else name, _text(each, "description")]
    return context.of(
        tags=details.tags(_labels(each)),
        comments=markings.tellable(marking, comments),
        references=_urls(each),
    )


def _about_members(each: Object, marking: Marking) -> Context | None:
    """What an object says of the indicators that are linked to it."""
    kind, name = _text(each, "type"), _text(each, "name")
    aliases = (alias for alias in details.listed(each.get("aliases")) if isinstance(alias, str))
    if kind == "malware":
        return context.of(malware=[name, *aliases])
    if kind in _ACTORS:
        return context.of(actors=[name, *aliases])
    if kind == "report":
        return context.of(
            reports=markings.tellable(marking, [name]),
            tags=details.tags(_labels(each)),
            references=_urls(each),
        )
    if kind == "note":
        return context.of(comments=markings.tellable(marking, [_text(each, "content")]))
    return None


def _linked(
    newest: dict[str, Object], marking_by_id: dict[str, Marking]
) -> tuple[dict[str, dict[str, list[str]]], dict[str, Context | None], int]:
    """The campaigns, malware and techniques of each indicator, and its context, by its id.

    What is marked more strictly than an indicator tells nothing about it. The number counts the
    indicators without a marking that lost a campaign so.
    """
    live = {id: each for id, each in newest.items() if not details.flag(each.get("revoked"))}
    said = {id: _contribution(each) for id, each in live.items()}
    told = {id: _about_members(each, marking_by_id[id]) for id, each in live.items()}
    linked: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    about: dict[str, Context | None] = {}
    attributions = _attributions(live, marking_by_id, told)
    exposed = set()
    for source, target, link in _links(live, said):
        if target not in live or live.get(source, {}).get("type") != "indicator":
            continue
        if markings.covers(
            marking_by_id[source], markings.strictest(marking_by_id[target], marking_by_id[link])
        ):
            for name, values in said[target].items():
                linked[source][name] += values
            about[source] = context.merged(about.get(source), told[target])
            for marking, actor in attributions.get(target, {}).items():
                if markings.covers(marking_by_id[source], marking):
                    about[source] = context.merged(about[source], actor)
        elif marking_by_id[source] == markings.UNMARKED and "campaign" in said[target]:
            exposed.add(source)
    return linked, about, len(exposed)


def _attributions(
    live: dict[str, Object], marking_by_id: dict[str, Marking], told: dict[str, Context | None]
) -> dict[str, dict[Marking, Context | None]]:
    """The actors behind each campaign or intrusion set, by how strictly that is marked.

    An actor who only `uses` some malware is left out, since others may use it too.
    """
    found: dict[str, dict[Marking, Context | None]] = defaultdict(dict)
    for id, each in live.items():
        actor = _text(each, "target_ref")
        if each.get("relationship_type") == "attributed-to" and told.get(actor):
            marking = markings.strictest(marking_by_id[id], marking_by_id[actor])
            actors = found[_text(each, "source_ref")]
            actors[marking] = context.merged(actors.get(marking), told[actor])
    return found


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
        if each.get("type") in ("report", "note"):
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


def _urls(each: Object) -> list[str]:
    return [_text(reference, "url") for reference in _objects(each.get("external_references"))]


def _labels(each: Object) -> list[Any]:
    return details.listed(each.get("indicator_types")) + details.listed(each.get("labels"))


def _text(each: Object, name: str) -> str:
    return value if isinstance(value := each.get(name), str) else ""


def _objects(value: Any) -> list[Object]:
    return [each for each in details.listed(value) if isinstance(each, dict)]
