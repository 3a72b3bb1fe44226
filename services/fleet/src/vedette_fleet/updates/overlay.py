"""Adds an organisation's blocks to intel's lists, and takes its allowlist out."""

from collections.abc import Callable

from vedette_fleet.allowlist import store as allowlist
from vedette_fleet.allowlist.rules import Allowlist
from vedette_fleet.blocks import store as blocks
from vedette_fleet.updates import store
from vedette_runtime.bundles import Span
from vedette_runtime.db.queries import Queries
from vedette_schema.feeds import AgentUpdate

_SLICE = 10_000


async def cuts_a_range(db: Queries, org_id: str) -> bool:
    """Pieces may coincide with other entries, which a delta's removals cannot allow for."""
    addresses = [each.value for each in await allowlist.of(db, org_id) if each.type == "ip"]
    return bool(addresses) and await store.any_range_around(db, addresses)


async def overlay(db: Queries, span: Span) -> Callable[[AgentUpdate], None]:
    """Reads what is needed. What it returns does the work, off the event loop."""
    if span.org_id is None:
        return lambda _: None
    entries = await allowlist.of(db, span.org_id)
    changed = set(await blocks.changed_since(db, span.org_id, span.since)) if span.since else None
    blocked = {each.value for each in await blocks.active(db, span.org_id)}
    ended = (changed or set()) - blocked
    ended -= set(await store.listed_among(db, list(ended)))

    def apply(update: AgentUpdate) -> None:
        allowed, added = Allowlist(entries), blocked if changed is None else blocked & changed
        update.iocs.ip_blocklist += sorted(added)
        update.removed_iocs.ip_blocklist += sorted(ended)
        update.iocs, removed = allowed.cut(update.iocs), allowed.cut(update.removed_iocs)
        update.iocs.ip_blocklist = _without_repeats(update.iocs.ip_blocklist)
        removed.ip_blocklist = [each for each in removed.ip_blocklist if each not in blocked]
        update.removed_iocs, update.allowlist = removed, allowed.values

    return apply


def _without_repeats(values: list[str]) -> list[str]:
    """In slices: one call for a long list would keep the GIL from the event loop until its end."""
    unique: dict[str, None] = {}
    for start in range(0, len(values), _SLICE):
        unique |= dict.fromkeys(values[start : start + _SLICE])
    return list(unique)
