"""Looking values up. Concurrent lookups share one query."""

import re
from collections import defaultdict
from functools import cache, partial

import msgspec

from vedette_intel.indicators import reputation, store, views
from vedette_intel.indicators.record import Record
from vedette_intel.protection.guard import Guard
from vedette_intel.protection.rules import Protection
from vedette_runtime.batching import Batcher
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Invalid, NotFound
from vedette_schema.indicators import (
    Indicator,
    InvalidIndicator,
    host_of,
    identify,
    indicator_id,
    parents,
)
from vedette_schema.intel import Lookup, RelatedIoc
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp, decode

_ID = re.compile(r"ioc_[0-9a-f]{24}")


class Known(msgspec.Struct, gc=False):
    own: store.Found | None
    around: list[store.Found]  # the ranges or parent domains that are stored


class Lookups:
    def __init__(self, db: Database, guard: Guard) -> None:
        self._db = db
        self._guard = guard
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

    async def _fetch(
        self, db: Queries, batch: list[Indicator]
    ) -> list[tuple[Known, Protection, Timestamp]]:
        found = await self._find(db, batch)
        protection, now = await self._guard.for_reading(), self._db.clock.now()
        return [(known, protection, now) for known in found]

    async def _find(self, db: Queries, batch: list[Indicator]) -> list[Known]:
        chains = [_own_and_parent_ids(each) for each in batch]
        addresses = {each.value for each in batch if each.type == "ip"}
        by_id: dict[str, store.Found] = {}
        ranges: defaultdict[str, list[store.Found]] = defaultdict(list)
        ids = [each for chain in chains for each in chain]
        for row in await store.find(db, ids, list(addresses)):
            if row.covers:
                ranges[row.covers].append(row)
            else:
                by_id[row.id] = row
        return [
            Known(by_id.get(own), [by_id[p] for p in above if p in by_id] + ranges[each.value])
            for each, (own, *above) in zip(batch, chains, strict=True)
        ]


def _answer(
    asked: Indicator, known: Known, protection: Protection, now: Timestamp, trusted: bool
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
    worst = _worst(known.around, now) if known.around and not protected else None
    if worst:
        answer.reputation = min(answer.reputation, worst.reputation_at(now))
        answer.covered_by, answer.listed = worst.value, True
    if own or worst:
        answer.tlp = TLPS[max(each.tlp for each in (own, worst) if each)]
    if own is None:
        answer.message = "Nothing is stored for this indicator."
        if worst:
            answer.message = f"Nothing is stored for it, but {worst.value} is listed."
        return answer
    answer.id, answer.source, answer.sources = own.id, own.sources[0], own.sources
    answer.category, answer.categories = own.category, sorted(own.categories)
    answer.first_seen, answer.last_seen = own.first_seen, own.last_seen
    answer.metadata = views.metadata(own, trusted)
    answer.campaigns = own.campaigns or []
    answer.related_iocs = decode(own.related, list[RelatedIoc]) if own.related else []
    if own.type == "url" and (host := host_of(own.value)):
        answer.related_iocs.append(RelatedIoc(host.value, host.type, "hosted_on"))
    return answer


def _worst(around: list[store.Found], now: Timestamp) -> Record | None:
    listed = (each for each in around if each.listed)
    return min(listed, key=lambda each: each.reputation_at(now), default=None)


def _own_and_parent_ids(indicator: Indicator) -> list[str]:
    above = parents(indicator.value) if indicator.type == "domain" else []
    return [indicator_id(indicator.value), *map(indicator_id, above)]
