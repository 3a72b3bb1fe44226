"""Keeps the totals and rollups in step with each change, in its transaction."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from vedette_intel.indicators.records.store import SightingRow
from vedette_intel.model import metadata
from vedette_intel.model.change import Change
from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Record
from vedette_intel.statistics import store
from vedette_intel.statistics.store import Cell
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp


@lru_cache(maxsize=256)  # the reports of a batch share a few times
def hour(at: Timestamp) -> int:
    return int(at.timestamp() // 3600)


class _Standing(msgspec.Struct, frozen=True, gc=False):
    """The attributes by which the statistics count an indicator."""

    type: str
    status: str
    listed: bool
    born: int
    categories: frozenset[str]

    @classmethod
    def of(cls, record: Record) -> "_Standing":
        born = hour(record.first_seen)
        return cls(record.type, record.status, record.listed, born, frozenset(record.categories))

    def count(self, tx: Transaction, change: int) -> None:
        tx.count("type", self.type, change)
        tx.count("status", self.status, change)
        tx.count("listed", self.type, change * self.listed)
        for category in self.categories:
            tx.count("category", category, change)

    def cells(self) -> Iterator[Cell]:
        yield "all", self.born, self.type, ""
        yield from (("category", self.born, self.type, each) for each in self.categories)


class _Sighting(msgspec.Struct, frozen=True, gc=False):
    """The attributes by which the statistics count a sighting."""

    source: str
    hour: int
    type: str
    category: str | None
    country: str | None
    techniques: tuple[str, ...]

    @classmethod
    def of_claim(cls, claim: Claim, kind: str) -> "_Sighting":
        category = claim.categories[0] if claim.categories else None
        techniques = tuple(metadata.techniques(claim.metadata))
        return cls(claim.source, hour(claim.seen_at), kind, category, claim.country, techniques)

    def cells(self) -> Iterator[Cell]:
        yield "all", self.hour, self.type, ""
        if self.category:
            yield "category", self.hour, self.type, self.category
        if self.country:
            yield "country", self.hour, self.type, self.country
        yield from (("technique", self.hour, self.type, each) for each in self.techniques)


def count(tx: Transaction, changes: list[Change]) -> None:
    """Count the changes. Most of a batch is alike, so equal ones are grouped first."""
    standings = Counter(_Standing.of(each.after) for each in changes if each.after.is_known)
    earlier = (each.before for each in changes if each.before and each.before.is_known)
    standings.subtract(Counter(map(_Standing.of, earlier)))
    sightings = Counter(
        _Sighting(report.source, hour(report.at), each.after.type, *facets)
        for each in changes
        for report, facets in zip(each.sighted, each.facets, strict=True)
    )
    sightings.update(
        _Sighting.of_claim(claim, c.after.type) for c in changes for claim in c.claims_sighted
    )
    sightings.subtract(
        _Sighting.of_claim(claim, c.after.type) for c in changes for claim in c.claims_unsighted
    )
    _spread(tx, standings, sightings)


def unsight(tx: Transaction, deleted: list[tuple[SightingRow, Record]]) -> None:
    """Subtract deleted sightings. A row stored without facets takes those of its indicator."""
    sightings: Counter[_Sighting] = Counter()
    for row, record in deleted:
        facets = row.category, row.country, tuple(row.techniques or ())
        if row.techniques is None:
            said = record.metadata
            facets = record.category, metadata.country(said), tuple(metadata.techniques(said))
        sightings[_Sighting(row.source, hour(row.at), record.type, *facets)] -= 1
    _spread(tx, Counter(), sightings)


def _spread(tx: Transaction, standings: Counter[_Standing], sightings: Counter[_Sighting]) -> None:
    created: Counter[Cell] = Counter()
    sighted: Counter[Cell] = Counter()
    for standing, number in standings.items():
        standing.count(tx, number)
        for cell in standing.cells():
            created[cell] += number
    for sighting, number in sightings.items():
        tx.count("sightings", "", number)
        tx.count("source", sighting.source, number)
        for cell in sighting.cells():
            sighted[cell] += number
    if cells := [cell for cell in {*created, *sighted} if created[cell] or sighted[cell]]:
        store.add(tx, [(*cell, created[cell], sighted[cell]) for cell in cells])


def forget(tx: Transaction, record: Record) -> None:
    """Take a deleted indicator out of the totals. The charts keep it."""
    if record.is_known:
        _Standing.of(record).count(tx, -1)
