"""Fits intel's lists to an organisation: adds its own entries, and takes out what it spares."""

from functools import partial

from vedette_domain.agent_updates import Additions, Adjust, Span
from vedette_domain.long_list import LongList
from vedette_fleet.delivery.updates.marked_lists import MarkedLists
from vedette_fleet.enforcement.allowlist import store as allowlist
from vedette_fleet.enforcement.allowlist.rules import Allowlist
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.blocklist.cuts import protected
from vedette_fleet.enforcement.spared import store as spared
from vedette_fleet.records.intel import store as intel
from vedette_fleet.records.marked import store as marked
from vedette_fleet.records.versions import store as versions
from vedette_runtime.db.queries import Queries
from vedette_schema.blocks import Allowed
from vedette_schema.feeds import AgentUpdate, Blocklists
from vedette_schema.ranges import RangeSet


class MarkedSpan(Span, frozen=True):
    """A span whose update includes marked entries. As its own type, it is cached separately."""


async def cuts_a_range(db: Queries, state: versions.OrgBundle) -> bool:
    """Whether an allowed or spared address splits a listed range, which forces a full update.

    A piece of the range may equal another entry, which a delta could then remove by mistake.
    """
    if (org_id := state.org_id) is None:
        return False
    entries = _to_cut(await allowlist.of(db, org_id))
    addresses = [each.value for each in entries if each.type == "ip"]
    if state.marked and await marked.any_range_cut(db, org_id, addresses):
        return True
    addresses += await spared.holes(db, org_id)
    return bool(addresses) and await intel.any_range_around(db, addresses)


async def overlay(db: Queries, span: Span) -> Adjust:
    """Read the organisation's data, and return a function that applies it to an update.

    That function does no I/O, so that it can run off the event loop.
    """
    if (org_id := span.org_id) is None:
        return lambda update, _: _add_protected(update)
    entries, holes = await allowlist.of(db, org_id), await spared.holes(db, org_id)
    changed = await blocks.changed_since(db, org_id, span.since) if span.since else None
    ends = await blocks.served(db, org_id)
    touched = set(ends if changed is None else changed)
    listed = set(await intel.listed_among(db, list(touched))).difference(holes)
    spared_changes = await spared.changes(db, org_id, span.since)
    unblocked = await blocks.unblocked(db, org_id, since=span.since)
    own = await MarkedLists.read(db, org_id, span.since) if isinstance(span, MarkedSpan) else None

    def apply(update: AgentUpdate, added: Additions) -> None:
        allowed, removed = Allowlist(to_cut := _to_cut(entries)), update.removed_iocs
        _cut(added.ip, holes)
        lasting = listed | own.add_to(added, removed) if own else listed
        if to_cut:
            _cut(added.ip, [each.value for each in to_cut if each.type == "ip"])
            added.domain.drop(partial(allowed.covers, "domain"))
            added.hash.drop(partial(allowed.covers, "hash"))
        if ends:
            # A piece of a listed range may equal a blocked value, and must then outlast the block.
            lasting = lasting | {each for each in added.ip if each in ends}
        # A blocked address that intel delists is sent again, now with the end of its block.
        resent = touched | (ends.keys() & removed.ip_blocklist)
        served = {each for each in resent if each in ends or each in lasting}
        added.ip.extend(allowed.cut(Blocklists(sorted(served), [], [])).ip_blocklist)
        removed.ip_blocklist += sorted(resent - served)
        removed = allowed.cut(removed)
        added.ip.drop_repeats()
        removed.ip_blocklist = [each for each in removed.ip_blocklist if each not in ends]
        update.removed_iocs = removed
        update.allowlist = list(dict.fromkeys(each.value for each in entries))
        update.ends = {each: end for each in served - lasting if (end := ends[each])}
        update.spared, update.removed_spared = spared_changes
        update.unblocked = unblocked
        _add_protected(update)

    return apply


def _to_cut(entries: list[Allowed]) -> list[Allowed]:
    """The entries made on fleet. Intel has already cut its own out of its lists."""
    return [each for each in entries if each.source == "fleet"]


def _add_protected(update: AgentUpdate) -> None:
    if update.full:
        update.spared.protected = [network for network, _ in protected().ranges]


def _cut(listed: LongList, holes: list[str]) -> None:
    if holes:
        ranges = RangeSet.of(holes)
        listed.rewrite(lambda entries: [piece for each in entries for piece in ranges.cut(each)])
