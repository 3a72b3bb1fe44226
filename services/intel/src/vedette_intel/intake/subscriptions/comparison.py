"""What each subscription adds to the others, from the evidence that the reader may see."""

import asyncio
from collections import Counter, defaultdict
from datetime import timedelta

from vedette_intel.indicators.marked.visibility import Clearance
from vedette_intel.intake.subscriptions import store
from vedette_runtime.db.queries import Queries
from vedette_schema.subscriptions import SIGHTED_DAYS, Contribution, Overlap
from vedette_schema.wire import Timestamp


async def contributions(
    db: Queries, ids: list[str], clearance: Clearance, now: Timestamp
) -> dict[str, Contribution]:
    groups = await store.count_by_tags(db, clearance, now, now - timedelta(days=SIGHTED_DAYS))
    return await asyncio.to_thread(_summed, groups, ids)


def _summed(groups: dict[str, int], ids: list[str]) -> dict[str, Contribution]:
    shared: defaultdict[str, Counter[str]] = defaultdict(Counter)
    unique: Counter[str] = Counter()
    for text, count in groups.items():
        tags = set(text.split())
        holders = tags - {store.SIGHTED, store.ALLOWLISTED, store.LISTED}
        for each in holders.intersection(ids):
            shared[each].update(dict.fromkeys(tags, count))
            unique[each] += count if len(holders) == 1 else 0
    return {each: _contribution(each, shared[each], unique[each]) for each in ids}


def _contribution(own_id: str, shared: Counter[str], unique: int) -> Contribution:
    live, listed, sighted, allowlisted = (
        shared.pop(tag, 0) for tag in (own_id, store.LISTED, store.SIGHTED, store.ALLOWLISTED)
    )
    largest_first = sorted(shared.items(), key=lambda each: (-each[1], each[0]))
    overlaps = [Overlap(other, count) for other, count in largest_first]
    return Contribution(live, listed, unique, sighted, allowlisted, overlaps)
