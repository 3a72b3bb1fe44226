"""Looking values up. Concurrent lookups share one query."""

import asyncio
import re
from collections import defaultdict
from functools import cache, partial

import msgspec

from vedette_intel.indicators import store, views
from vedette_intel.indicators.context import answers
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.model import reputation
from vedette_intel.model.cover import covering_values, host
from vedette_intel.model.protection import Protection
from vedette_intel.model.record import Record
from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Invalid, NotFound
from vedette_schema.indicators import (
    Indicator,
    InvalidIndicator,
    identify,
    indicator_id,
)
from vedette_schema.intel import Ioc, Lookup, RelatedIoc
from vedette_schema.markings import RED, TLPS, rank
from vedette_schema.wire import Timestamp

_ID = re.compile(r"ioc_[0-9a-f]{24}")


class Matches(msgspec.Struct, gc=False):
    own: store.LookupRow | None
    around: list[store.LookupRow]  # the stored ranges, parent domains and host that could cover it


class Lookups:
    def __init__(self, db: Database, protection_cache: ProtectionCache) -> None:
        self._db = db
        self._protection_cache = protection_cache
        self._batcher = cache(lambda reader: Batcher(partial(self._fetch, reader)))

    async def resolve(
        self, text: str, field: str = "value", db: Queries | None = None
    ) -> Indicator:
        """The indicator that a value, in any spelling, or an id stands for."""
        if _ID.fullmatch(text):
            for record in await store.find(db or self._db, [text], []):
                return Indicator(record.type, record.value)
            raise NotFound(f"{field}: no indicator has the id {text}")
        try:
            return identify(text)
        except InvalidIndicator as error:
            raise Invalid(f"{field}: {error}") from None

    async def look_up(self, asked: Indicator, trusted: bool, db: Queries) -> Lookup:
        known, protection, now = await self._batcher(db)(asked)
        return _answer(asked, known, protection, now, trusted)

    async def in_context(self, asked: Indicator, audience: Audience, db: Queries) -> Lookup:
        """A lookup for people to read. Only a value that has context takes further queries."""
        known, protection, now = await self._batcher(db)(asked)
        answer = _answer(asked, known, protection, now, audience.is_trusted)
        if subjects := _with_context(answer, known):
            await answers.add_context(self._db, audience, [(answer, subjects)])
        return answer

    async def all_in_context(
        self, asked: list[Indicator], audience: Audience, db: Queries
    ) -> list[Lookup]:
        found, batch = await asyncio.gather(*map(self._batcher(db), asked)), []
        for each, (known, protection, now) in zip(asked, found, strict=True):
            answer = _answer(each, known, protection, now, audience.is_trusted)
            batch.append((answer, _with_context(answer, known)))
        await answers.add_context(self._db, audience, [pair for pair in batch if pair[1]])
        return [answer for answer, _ in batch]

    async def as_rows(self, records: list[Record], trusted: bool, db: Queries) -> list[Ioc]:
        """Stored indicators for a list, each with the verdict that its lookup gives."""
        protection, now = await self._protection_cache.for_reading(), self._db.clock.now()
        found = await _find(db, [each.indicator for each in records], protection, own_too=False)
        rows = [views.ioc(record, now, trusted) for record in records]
        for row, known in zip(rows, found, strict=True):
            _cover(row, known.around, now)
        return rows

    async def marking(self, asked: Indicator, db: Queries) -> int:
        """The TLP rank of a value that the reader knows only from marked evidence, or else 0."""
        if db is self._db:
            return 0
        (seen,) = await _find(db, [asked], own_too=True)
        marked = seen.own.tlp if seen.own else max((each.tlp for each in seen.around), default=0)
        if not marked:
            return 0
        (shared,), now = await _find(self._db, [asked], own_too=True), self._db.clock.now()
        covered = not seen.own and any(each.listed_at(now) for each in shared.around)
        return 0 if shared.own or covered else marked

    async def add_marking(self, answer: Lookup, db: Queries) -> None:
        """Give a value without a record the marking of what lies around it, listed or not."""
        if not answer.id and (
            marked := await self.marking(Indicator(answer.type, answer.value), db)
        ):
            answer.tlp = TLPS[max(rank(answer.tlp or None), marked)]

    async def _fetch(
        self, db: Queries, batch: list[Indicator]
    ) -> list[tuple[Matches, Protection, Timestamp]]:
        protection = await self._protection_cache.for_reading()
        found, now = await _find(db, batch, protection, own_too=True), self._db.clock.now()
        return [(known, protection, now) for known in found]


async def _find(
    db: Queries, batch: list[Indicator], protection: Protection | None = None, *, own_too: bool
) -> list[Matches]:
    """Fetch each value's possible covers, and with `own_too` its own record, in one query.

    A value that `protection` protects gets no covers.
    """
    asked = [(indicator_id(each.value), *_surroundings(each)) for each in batch]
    ids = {each for _, above, _ in asked for each in above}
    if own_too:
        ids.update(own for own, _, _ in asked)
    addresses = {address for _, _, address in asked if address}
    by_id: dict[str, store.LookupRow] = {}
    ranges: defaultdict[str | None, list[store.LookupRow]] = defaultdict(list)
    for row in await store.find(db, list(ids), list(addresses)):
        if row.covers:
            ranges[row.covers].append(row)
        else:
            by_id[row.id] = row
    found = []
    for each, (own, above, address) in zip(batch, asked, strict=True):
        around = [by_id[p] for p in above if p in by_id] + ranges[address]
        spared = around and protection and _is_spared(each, protection)
        found.append(Matches(by_id.get(own), [] if spared else around))
    return found


def _surroundings(indicator: Indicator) -> tuple[list[str], str | None]:
    """The ids of the values that could cover it, and the address to find ranges around."""
    ids = [indicator_id(each) for each in covering_values(indicator)]
    place = host(indicator) or indicator
    return ids, place.value if place.type == "ip" else None


def _is_spared(indicator: Indicator, protection: Protection) -> bool:
    return any(protection.reason(e.type, e.value) for e in (indicator, host(indicator)) if e)


def _cover(answer: Ioc | Lookup, around: list[store.LookupRow], now: Timestamp) -> None:
    """Mark the answer as listed if a listed value covers it, and name the worst such value.

    If none does, name a cover that would be listed were its evidence not TLP:RED.
    """
    covers = listed = [each for each in around if each.listed_at(now)]
    if not listed and not answer.listed:
        covers = [each for each in around if each.tlp == RED and each.scores_for_listing(now)]
    if covers and not answer.whitelist_reason:
        worst = min(covers, key=lambda each: each.reputation_at(now))
        answer.reputation = min(answer.reputation, worst.reputation_at(now))
        answer.covered_by, answer.listed = worst.value, bool(listed)
        answer.tlp = TLPS[max(rank(answer.tlp or None), worst.tlp)]


def _with_context(answer: Lookup, known: Matches) -> list[Record]:
    """Of the value's own record and the one that covers it, those that have context."""
    subjects: list[Record] = [known.own] if known.own and known.own.has_context else []
    if answer.covered_by:
        subjects += [e for e in known.around if e.has_context and e.value == answer.covered_by][:1]
    return subjects


def _answer(
    asked: Indicator, known: Matches, protection: Protection, now: Timestamp, trusted: bool
) -> Lookup:
    own = known.own
    protected = own.protection if own else protection.reason(asked.type, asked.value)
    answer = Lookup(
        value=asked.value,
        type=asked.type,
        reputation=own.reputation_at(now) if own else reputation.UNKNOWN,
        status=own.status_at(now) if own else "unknown",
        listed=own is not None and own.listed_at(now),
        sightings=own.sightings if own else 0,
        covered_by=None,
        whitelist_reason=views.protection(protected, trusted),
    )
    if own:
        answer.tlp = TLPS[own.tlp]
    if known.around:
        _cover(answer, known.around, now)
    if own is None:
        answer.message = "Nothing is stored for this indicator."
        if answer.covered_by:
            standing = "listed" if answer.listed else "marked red"
            answer.message = f"Nothing is stored for it, but {answer.covered_by} is {standing}."
        return answer
    answer.id, answer.source, answer.sources = own.id, own.sources[0], own.sources
    answer.category, answer.categories = own.category, sorted(own.categories)
    answer.first_seen, answer.last_seen = own.first_seen, own.last_seen
    answer.metadata = views.metadata(own, trusted)
    answer.campaigns = own.campaigns or []
    answer.related_iocs = [*(own.related or ())]
    if own.type == "url" and (site := host(asked)):
        answer.related_iocs.append(RelatedIoc(site.value, site.type, "hosted_on"))
    return answer
