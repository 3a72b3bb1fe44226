"""Cuts out of fleet's blocked ranges what must not be blocked.

The caller has made a version in its transaction. That takes a lock, so a new block and a change of
what is cut out cannot miss each other.
"""

from collections.abc import Sequence
from functools import cache

from vedette_domain.protected.builtin import Builtin
from vedette_fleet.enforcement.blocklist import store
from vedette_fleet.enforcement.blocklist.store import Cut
from vedette_fleet.records.versions.announcements import announce
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema import ip
from vedette_schema.ranges import RangeSet

_EVERYWHERE = ("0.0.0.0/0", "::/0")


@cache
def protected() -> Builtin:
    return Builtin(["resolvers", "cloudflare", "fastly", "googlebot"])


@cache
def _reserved() -> RangeSet:
    return RangeSet([*protected().ranges, *ip.SPECIAL_RANGES.items()])


async def within(db: Queries, org_id: str, ranges: list[str]) -> dict[str, list[Cut]]:
    """What is to be cut out of each range."""
    found: dict[str, list[Cut]] = {value: [] for value in ranges}
    for cut in await store.cuts(db, org_id, ranges) if ranges else []:
        found[cut.range].append(cut)
    for value, cuts in found.items():
        if not ip.is_private(value) and _reserved().overlaps(value):
            reserved = RangeSet.of(_reserved().cut(value)).cut(value)
            cuts += [Cut(value, each, "protected") for each in reserved]
    return found


async def pieces(db: Queries, org_id: str, ranges: list[str]) -> dict[str, list[str] | None]:
    """What remains of each range, or None if all of it does."""
    return {
        value: RangeSet.of(each.value for each in cuts).cut(value) if cuts else None
        for value, cuts in (await within(db, org_id, ranges)).items()
    }


async def review(tx: Transaction, org_id: str, changed: Sequence[str] = _EVERYWHERE) -> None:
    """Cut anew the ranges that overlap `changed`.

    If any comes out differently the agents get a full update, since its old pieces are not kept.
    """
    held = await store.blocked_ranges(tx, org_id, list(changed))
    due = await pieces(tx, org_id, [each.value for each in held])
    if outdated := [each for each in held if each.pieces != due[each.value]]:
        at = await announce(tx, org_id, recut=True)
        for block in outdated:
            await store.set_pieces(tx, block.id, due[block.value], at)
