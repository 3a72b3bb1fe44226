"""From two policies' blocks to what their author needs to know. No I/O."""

from collections import Counter, defaultdict

from vedette_fleet.enforcement.preview.ledger import Outcome
from vedette_fleet.enforcement.preview.store import SignIn
from vedette_schema.previews import (
    MAX_LISTED,
    Change,
    Difference,
    Preview,
    PreviewedBlock,
    PreviewTotals,
    SignedIn,
)
from vedette_schema.thresholds import network_of
from vedette_schema.wire import Timestamp

# A block that begins a few events sooner is no difference in its length.
_NOTABLE = 0.02
_ORDER: tuple[Difference, ...] = ("added", "removed", "longer", "shorter")


def report(
    outcomes: list[Outcome],
    present: list[Outcome],
    sign_ins: list[SignIn],
    events: int,
    since: Timestamp | None,
) -> Preview:
    by_value = _by_value(outcomes)
    signed_in = _signed_in(by_value, sign_ins)
    changes = _changes(_seconds(by_value), _seconds(_by_value(present)))
    counts = Counter(each.difference for each in changes)
    latest = sorted(outcomes, key=lambda each: each.start)[: -MAX_LISTED - 1 : -1]
    return Preview(
        signed_in=signed_in[:MAX_LISTED],
        totals=PreviewTotals(
            events,
            len(outcomes),
            len(by_value),
            len({each.address for each in signed_in}),
            {each: counts[each] for each in _ORDER},
        ),
        since=since,
        changes=changes[:MAX_LISTED],
        blocks=[_block(each) for each in latest],
        warnings=[],
    )


def _by_value(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    found = defaultdict(list)
    for each in sorted(outcomes, key=lambda each: each.start):
        found[each.value].append(each)
    return dict(found)


def _seconds(by_value: dict[str, list[Outcome]]) -> dict[str, int]:
    """For how long each value is really blocked somewhere."""
    found = {}
    for value, outcomes in by_value.items():
        total = until = 0.0
        for each in outcomes:
            if not each.track.simulated and each.end > until:
                total, until = total + each.end - max(each.start, until), each.end
        if total:
            found[value] = max(round(total), 1)
    return found


def _changes(proposed: dict[str, int], present: dict[str, int]) -> list[Change]:
    found = []
    for value in proposed.keys() | present.keys():
        new, old = proposed.get(value, 0), present.get(value, 0)
        if abs(new - old) < old * _NOTABLE:
            continue
        if new > old:
            found.append(Change(value, "longer" if old else "added", new, old))
        else:
            found.append(Change(value, "shorter" if new else "removed", new, old))
    return sorted(found, key=lambda each: (_ORDER.index(each.difference), each.value))


def _signed_in(by_value: dict[str, list[Outcome]], sign_ins: list[SignIn]) -> list[SignedIn]:
    """Those who would have been locked out come first."""
    found: dict[tuple[str, str], SignedIn] = {}
    for each in sorted(sign_ins, key=lambda each: each.at):
        blocks = by_value.get(each.address, []) + by_value.get(network_of(each.address) or "", [])
        if not blocks:
            continue
        is_locked_out = any(
            block.start <= each.at < block.end
            and (block.track.scope == "fleet" or block.host.id == each.agent_id)
            for block in blocks
        )
        before = found.get((each.address, each.user))
        found[each.address, each.user] = SignedIn(
            address=each.address,
            value=blocks[0].value,
            user=each.user,
            hostname=each.hostname,
            sign_ins=1 + (before.sign_ins if before else 0),
            locked_out=is_locked_out + (before.locked_out if before else 0),
            last_at=Timestamp.of(each.at),
        )
    return sorted(found.values(), key=lambda each: (-each.locked_out, each.address, each.user))


def _block(outcome: Outcome) -> PreviewedBlock:
    return PreviewedBlock(
        value=outcome.value,
        scope=outcome.track.scope,
        agent_id=outcome.host.id,
        hostname=outcome.host.hostname,
        reason=outcome.rule.summary,
        simulated=outcome.track.simulated,
        created_at=Timestamp.of(outcome.start),
        expires_at=None if outcome.is_permanent else Timestamp.of(outcome.end),
    )
