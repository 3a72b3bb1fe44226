"""Why an address must not be blocked, or may be only at a higher threshold."""

from vedette_fleet.enforcement.allowlist import store as allowlist
from vedette_fleet.enforcement.allowlist.rules import Allowlist
from vedette_fleet.enforcement.blocklist.cuts import protected
from vedette_fleet.enforcement.spared import store
from vedette_runtime.db.queries import Queries
from vedette_schema import ip
from vedette_schema.addresses import Exemption
from vedette_schema.attacks import KNOWN_FACTOR
from vedette_schema.ranges import RangeSet
from vedette_schema.wire import Timestamp

_REASONS = {
    "own": "One of the organisation's agents, {}, has it or connects from it.",
    "never_block": "{} never blocks it: it was told not to, or reaches fleet there.",
    "known": f"Somebody signed in from it on {{}}, so a rule needs {KNOWN_FACTOR} times its "
    "threshold, on one host.",
}
_SPECIAL = RangeSet.of(ip.SPECIAL_RANGES)


async def exemptions(
    db: Queries, org_id: str, addresses: list[str], now: Timestamp
) -> dict[str, list[Exemption]]:
    """The exemptions of each address, the strongest first. A range has those around all of it."""
    allowed = Allowlist(await allowlist.of(db, org_id))
    found: dict[str, list[Exemption]] = {address: [] for address in addresses}
    for address in found:
        for entry in allowed.entries_around(address):
            reason = f"It is allowlisted on {entry.source} by {entry.created_by}: {entry.reason}"
            found[address].append(Exemption("allowlist", entry.value, reason, entry.expires_at))
        if network := protected().reason("ip", address):
            found[address].append(Exemption("protected", address, f"It is protected: {network}."))
        elif _SPECIAL.covering(address) and not ip.is_private(address):
            found[address].append(Exemption("protected", address, "It is in a special range."))
    covers = await store.covers(db, org_id, addresses, now)
    for cover in sorted(covers, key=lambda each: list(_REASONS).index(each.kind)):
        reason = _REASONS[cover.kind].format(cover.hostname)
        found[cover.address].append(Exemption(cover.kind, cover.value, reason, cover.until))
    return found
