"""Keeps an organisation's marked records in step with its marked claims.

It writes no shared record, so other organisations cannot tell that anything happened.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import cast

import msgspec

from vedette_domain.event_chunks import chunks
from vedette_intel.evidence.publication import log_entries
from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.marked import store
from vedette_intel.model.change import Change, arrived_too_old
from vedette_intel.model.claim import Claim
from vedette_intel.model.protection import Protection
from vedette_intel.model.record import Record
from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import MarkedChanged
from vedette_schema.indicators import Indicator
from vedette_schema.markings import RED, TLPS, FeedTlp


class MarkedChange(msgspec.Struct, gc=False):
    org_id: str
    ceiling: int
    change: Change


async def revise(
    tx: Transaction,
    builder: RecordBuilder,
    ids: set[str],
    edit: Callable[[str, list[Claim]], list[Claim]],
    protection: Protection | None = None,
    indicators: Mapping[str, Indicator] | None = None,
) -> list[MarkedChange]:
    """Apply `edit` to the marked claims on these indicators, and rebuild their marked records.

    `protection` and `indicators` are needed for values that have no marked record yet. The caller
    holds the claims lock.
    """
    if not ids:
        return []
    rows: defaultdict[str, dict[tuple[str, int], Record]] = defaultdict(dict)
    for row in await store.lock(tx, list(ids)):
        rows[row.id][row.org_id, row.ceiling] = row.record
    held: defaultdict[str, list[Claim]] = defaultdict(list)
    for claim in await claims.on(tx, list(ids), marked=True):
        held[claim.indicator_id].append(claim)
    changes, wanted = [], []
    async for some in in_chunks(sorted(ids)):
        for each in some:
            left, stored = edit(each, held[each]), rows[each]
            wanted += left
            if not left and not stored:
                continue
            # Copy the protection from a record that has evidence: the others are not updated when
            # the allowlist changes.
            earlier = max(stored.values(), key=attrgetter("is_known"), default=None)
            indicator = earlier.indicator if earlier else (indicators or {})[each]
            judge = protection or earlier
            assert judge is not None
            for org_id in {claim.org_id for claim in left} | {org_id for org_id, _ in stored}:
                own = [claim for claim in left if claim.org_id == org_id]
                for ceiling, record, seen in _records(builder, indicator, own, judge, tx):
                    if (before := stored.get((org_id, ceiling))) or seen:
                        change = Change(before, record)
                        change.historic = arrived_too_old(change, seen, tx.now)
                        changes.append(MarkedChange(org_id, ceiling, change))
    claims.replace(tx, [claim for each in held.values() for claim in each], wanted)
    _publish(tx, changes)
    return changes


def _records(
    builder: RecordBuilder,
    indicator: Indicator,
    own: list[Claim],
    judge: Protection | Record,
    tx: Transaction,
) -> list[tuple[int, Record, list[Claim]]]:
    """For each ceiling, the record and the claims behind it."""
    found: list[tuple[int, Record, list[Claim]]] = []
    for ceiling in range(1, RED + 1):
        seen = [each for each in own if each.tlp <= ceiling]
        if found and len(seen) == len(found[-1][2]):
            record = found[-1][1]
        else:
            record = builder.unfinished(indicator, seen, tx.now)
            if not seen:  # a pin needs no marked record, as the shared one has it
                record.status = "unknown"
            else:
                builder.finished(record, judge, tx.now)
            if ceiling == RED:
                record.listed = found[-1][1].listed
        found.append((ceiling, record, seen))
    return found


def _publish(tx: Transaction, changes: list[MarkedChange]) -> None:
    moved: defaultdict[tuple[str, int], list[Change]] = defaultdict(list)
    for each in changes:
        before, after = each.change.before, each.change.after
        if not before or (
            (before.is_known or after.is_known)
            and msgspec.structs.replace(after, updated_at=before.updated_at) != before
        ):
            moved[each.org_id, each.ceiling].append(each.change)
    for (org_id, ceiling), some in sorted(moved.items()):
        store.save(tx, org_id, ceiling, [each.after for each in some])
        tx.touch(store.revision(org_id))
        for chunk in chunks(log_entries(some)) if ceiling < RED else ():
            tx.emit(MarkedChanged(org_id, cast(FeedTlp, TLPS[ceiling]), chunk))
