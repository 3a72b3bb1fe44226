"""Computes a record from its direct reports and its claims. No I/O.

Only the evidence that exists now goes in, so deleting a claim undoes its effect exactly.
"""

from collections import Counter
from copy import copy

from vedette_intel.model import metadata, reputation
from vedette_intel.model.change import MAX_SOURCES, expiry, set_sighted
from vedette_intel.model.claim import Claim, in_order, sighted
from vedette_intel.model.record import Evidence, Record
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Timestamp


def derive(
    indicator: Indicator,
    base: Record | None,
    direct: dict[str, Evidence],
    claims: list[Claim],
    now: Timestamp,
    metadata_limit: int,
) -> Record:
    """Apply the claims to `base`, the record that direct reports alone would give.

    `direct` holds the direct evidence of the claims' reporters, so that none of them counts twice.
    Pass the result to `RecordBuilder.finished` before storing it.
    """
    claims = in_order(claims)
    record = copy(base) if base else Record.new(indicator, claims[0].at if claims else now)
    record.claimed, record.ends_at = bool(claims), None
    if not claims:
        return record
    counted = [each for each in claims if each.counts]
    vouching = [each for each in counted if each.trust != "community"]
    if vouching and not record.corroborated:
        # Drop the community's categories, metadata and dates: they must not reach the feeds on the
        # strength of a trusted report.
        record.corroborated, record.categories, record.metadata = True, {}, {}
        record.first_seen = record.last_seen = record.expires_at = vouching[0].at
    record.sources = list(dict.fromkeys([*record.sources, *(each.source for each in claims)]))
    first = next((each for each in claims if each.trust != "community"), None)
    if first and not (base and base.corroborated and base.first_seen <= first.added_at):
        record.lead_with(first.source)
    del record.sources[MAX_SOURCES:]
    record.sightings += sum(each.sightings for each in sighted(claims))
    record.tlp = max(each.tlp for each in claims)  # retracted ones too: their source still shows
    context = [each for each in claims if each.noted and not (each.superseded or each.retracted)]
    for each in vouching or ([] if record.in_feed else counted or context):
        record.first_seen = min(record.first_seen, each.first_seen)
        newest, record.last_seen = each.at >= record.last_seen, max(record.last_seen, each.at)
        record.metadata = metadata.merge(
            record.metadata, each.metadata, newest=newest, limit=metadata_limit
        )
    if counted:
        _categorise(record, vouching or counted, direct)
        _weigh(record, [each for each in counted if not each.has_ended(now)], direct)
    return record


def _categorise(record: Record, claims: list[Claim], direct: dict[str, Evidence]) -> None:
    said = {(each.reporter, category) for each in claims for category in each.categories}
    said -= {(who, category) for who, own in direct.items() for category in own.categories or ()}
    if said:
        added = Counter(category for _, category in sorted(said))
        record.categories = dict(added + Counter(record.categories))


def _weigh(record: Record, live: list[Claim], direct: dict[str, Evidence]) -> None:
    """Add each reporter's weight once: the largest of its claims and its direct evidence."""
    held = {who: own.level for who, own in direct.items() if own.trust != "community"}
    for each in live:
        earlier = held.get(each.reporter)
        held[each.reporter] = level = reputation.larger(earlier, each.level)
        if level != earlier:
            pool = "community" if each.trust == "community" else "vouched"
            rest = reputation.minus(getattr(record, pool), earlier)
            setattr(record, pool, reputation.plus(rest, level))
        if each.sighted is not None and each.trust != "community":
            total = reputation.with_sighting(record.sighted, each.sighted, each.at, record.type)
            set_sighted(record, total)
        ends = min(filter(None, [expiry(each.at, record), each.until]), default=None)
        record.expires_at = record.expires_at and ends and max(ends, record.expires_at)
    record.ends_at = min((each.until for each in live if each.until), default=None)
