"""Matches listings against stored events, and new events against listings.

Both hold `store.lock`, so whichever of an event and a listing is handled later sees the other.
"""

from collections import defaultdict
from collections.abc import Sequence

from vedette_fleet.records.threats.mentions import Mentions
from vedette_fleet.telemetry.exposures import store
from vedette_fleet.telemetry.exposures.store import ArrivedEvent, ListedEntry, MentionedIndicator
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import Audience, IndicatorChange
from vedette_schema.exposures import ExposureFound, MarkedExposureFound
from vedette_schema.indicators import Indicator, host_of, indicator_id, parents

_BATCHES_AT_ONCE = 10


async def look_back(
    tx: Transaction, changes: list[IndicatorChange], marked_org: str | None = None
) -> None:
    """Search stored events for indicators that intel has just listed or imported as historic."""
    latest = {each.id: each for each in changes if each.relisted}
    historic = {each.id: each for each in changes if each.historic}
    if historic:
        # Historic indicators are searched for only this once, so index all waiting events first.
        # Later ones are left, or a steady flood of events would hold up intel's changes.
        last = await store.last_receipt(tx)
        while await match_arrivals(tx):
            if await store.last_matched(tx) >= last:
                break
    if wanted := historic | {key: each for key, each in latest.items() if each.listed}:
        await store.lock(tx)
        await _search(tx, list(wanted.values()), marked_org, marked=marked_org is not None)


async def match_arrivals(tx: Transaction) -> bool:
    """Match the next batches of events, and return whether more may be left."""
    if not await store.has_unmatched(tx):
        return False
    await store.lock(tx)
    events, batches = await store.take_arrivals(tx, _BATCHES_AT_ONCE)
    mentioned: dict[str, MentionedIndicator] = {}
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    addresses: defaultdict[str, set[str]] = defaultdict(set)
    for event in events:
        found_in_details = _mentions(event)
        for stored_id in event.indicators or ():
            mentioned.setdefault(stored_id, MentionedIndicator(stored_id, None, None, None))
        # Indicators whose text was cut from the details are matched by id.
        if cut := set(event.indicators or ()) - {key for key, _ in found_in_details}:
            wanted[event.org_id] |= cut
        for stored_id, indicator in found_in_details:
            host = host_of(indicator.value) if indicator.type == "url" else indicator
            if place := _place(stored_id, indicator, host):
                mentioned[stored_id] = place
            if event.type != "blocklist_hit":
                wanted[event.org_id] |= _listings_that_match(event, stored_id, indicator, host)
                addresses[event.org_id] |= {host.value} if host and host.type == "ip" else set()
    await store.note_mentioned(tx, list(mentioned.values()))
    for org_id, ids in wanted.items():
        found = await store.listed(tx, org_id, list(ids), list(addresses[org_id]))
        for (_, marked), listed in _grouped(found).items():
            # An attack may go on for days, so a known exposure is counted again only when read.
            known = await store.mark_outdated(
                tx, org_id, [each.id for each in listed], marked=marked
            )
            await _search(
                tx, [each for each in listed if each.id not in known], org_id, marked=marked
            )
    return batches == _BATCHES_AT_ONCE


async def bring_up_to_date(db: Database, org_id: str | None) -> None:
    """Before exposures are read: match what has just arrived, and count again what is outdated."""
    async with db.transaction() as tx:
        await match_arrivals(tx)
        if await store.any_outdated(tx, org_id):
            await store.lock(tx)
            for (own, marked), listed in _grouped(await store.take_outdated(tx, org_id)).items():
                await _search(tx, listed, own, marked=marked)


async def covered_by(db: Database, indicator: Indicator) -> list[store.CoveredIndicator]:
    """An indicator, and all within it that events mention."""
    async with db.transaction() as tx:
        await match_arrivals(tx)
    own = IndicatorChange(indicator_id(indicator.value), indicator.type, indicator.value)
    return await store.covered_by(db, own)


def _grouped(entries: list[ListedEntry]) -> dict[tuple[str, bool], list[ListedEntry]]:
    """Group by organisation, shared entries first, so that no exposure is announced twice."""
    groups: defaultdict[tuple[str, bool], list[ListedEntry]] = defaultdict(list)
    for entry in entries:
        groups[entry.org_id, entry.marked].append(entry)
    return dict(sorted(groups.items()))


async def _search(
    tx: Transaction, listed: Sequence[IndicatorChange], org_id: str | None, *, marked: bool
) -> None:
    kind = MarkedExposureFound if marked else ExposureFound
    for news in await store.search(tx, listed, org_id, marked=marked) if listed else []:
        tx.emit(kind(news.count, news.values), Audience(news.org_id))


def _mentions(event: ArrivedEvent) -> list[tuple[str, Indicator]]:
    """The indicators of an event, each with the id under which it was stored."""
    found = (
        [(indicator_id(event.attacker), Indicator("ip", event.attacker))] if event.attacker else []
    )
    if event.details and event.indicators:
        others = {indicator_id(each.value): each for each in Mentions.of(event.details).others}
        # A long URL may have been cut with the details. What is left of it still has its host.
        cut = [each for key, each in others.items() if key not in event.indicators]
        for key in event.indicators:
            if indicator := others.get(key) or next(iter(cut), None):
                found.append((key, indicator))
    return found


def _place(
    stored_id: str, indicator: Indicator, host: Indicator | None
) -> MentionedIndicator | None:
    """Make an indicator's row for the index by which ranges and parent domains find it."""
    if host and host.type == "ip":
        return MentionedIndicator(
            stored_id, host.value if indicator is host else None, host.value, None
        )
    if host and host.type == "domain":
        return MentionedIndicator(stored_id, None, None, f".{host.value}"[::-1])
    return None


def _listings_that_match(
    event: ArrivedEvent, stored_id: str, indicator: Indicator, host: Indicator | None
) -> set[str]:
    """The ids of the entries that would make this mention an exposure. Ranges are found by address.

    It only narrows the search: `store.search` decides what is an exposure.
    """
    is_malware = indicator.type == "hash" and event.type == "malware_detected"
    if event.shared and (is_malware or indicator.value == event.attacker):
        return set()
    names = [host.value, *(parents(host.value) if host.type == "domain" else ())] if host else []
    return {stored_id, *map(indicator_id, names)}
