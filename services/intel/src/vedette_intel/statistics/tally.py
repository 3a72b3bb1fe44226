"""Keeps the totals and rollups in step with each change, in its transaction."""

from collections import Counter

from vedette_intel.indicators.record import Record
from vedette_intel.reports import metadata
from vedette_intel.reports.merging import Change
from vedette_intel.reports.report import Report
from vedette_intel.statistics import store
from vedette_intel.statistics.store import Cell
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp


def hour(at: Timestamp) -> int:
    return int(at.timestamp() // 3600)


def count(tx: Transaction, changes: list[Change]) -> None:
    created: Counter[Cell] = Counter()
    sighted: Counter[Cell] = Counter()
    for change in changes:
        before, after = change.before, change.after
        if before is None or _footprint(before) != _footprint(after):
            _place(tx, created, after, 1)
            if before:
                _place(tx, created, before, -1)
        for report in change.sighted:
            tx.count("sightings", "")
            tx.count("source", report.source)
            for cell in _cells(report, after):
                sighted[cell] += 1
    if cells := sorted(cell for cell in {*created, *sighted} if created[cell] or sighted[cell]):
        store.add(tx, [(*cell, created[cell], sighted[cell]) for cell in cells])


def _footprint(record: Record) -> object:
    return record.status, record.listed, record.first_seen, record.categories.keys()


def count_totals(tx: Transaction, record: Record, sign: int) -> None:
    tx.count("type", record.type, sign)
    tx.count("status", record.status, sign)
    tx.count("listed", record.type, sign * record.listed)
    for category in record.categories:
        tx.count("category", category, sign)


def _place(tx: Transaction, created: Counter[Cell], record: Record, sign: int) -> None:
    count_totals(tx, record, sign)
    born = hour(record.first_seen)
    created["all", born, record.type, ""] += sign
    for category in record.categories:
        created["category", born, record.type, category] += sign


def _cells(report: Report, record: Record) -> list[Cell]:
    """Where a sighting counts. What the report does not say, or may not, the indicator says."""
    at, kind = hour(report.at), record.type
    heard = report.reporter.trust != "community" or not record.in_feed
    cells: list[Cell] = [("all", at, kind, "")]
    if category := (heard and report.category) or record.category:
        cells.append(("category", at, kind, category))
    if country := metadata.country(record.metadata):
        cells.append(("country", at, kind, country))
    said = heard and metadata.techniques(report.metadata)
    cells += [
        ("technique", at, kind, each) for each in said or metadata.techniques(record.metadata)
    ]
    return cells
