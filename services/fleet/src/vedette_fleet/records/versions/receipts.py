"""Sorts an organisation's agents by whether they enforce a change."""

from typing import NamedTuple, get_args

from vedette_fleet.records.versions import store
from vedette_runtime.db.queries import Queries
from vedette_schema.blocks import Receipt, ReceiptAgent, ReceiptState
from vedette_schema.versions import version
from vedette_schema.wire import narrow

_LISTED = 200
_VERDICTS: dict[store.Progress, tuple[ReceiptState, str]] = {
    "spares": ("spared", "It has the address, or is set never to block it."),
    "silent": ("waiting", "It has stopped sending heartbeats."),
    "behind": ("waiting", "It has not confirmed the change yet."),
    "holds": ("notEnforcing", "It still blocks the address, by a rule of its own."),
    "failing": ("notEnforcing", "It says that it drops no packets."),
    "unproven": ("notEnforcing", "Its release confirms changes that it does not enforce."),
    "done": ("enforced", "It has confirmed the change."),
}


class Obstacle(NamedTuple):
    """The state to report for agents that have a change, if something keeps it from working."""

    state: ReceiptState
    reason: str


async def receipt(db: Queries, change: store.Change, obstacle: Obstacle | None = None) -> Receipt:
    verdicts = _VERDICTS | ({"done": obstacle} if obstacle else {})
    agents: dict[ReceiptState, list[ReceiptAgent]] = {each: [] for each in get_args(ReceiptState)}
    counts = dict.fromkeys(agents, 0)
    for row in await store.progress(db, change, _LISTED):
        state, reason = verdicts[row.progress]
        counts[state] += row.count if row.place == 1 else 0
        if len(agents[state]) < _LISTED:
            agents[state].append(narrow(row, ReceiptAgent, reason=row.error or reason))
    return Receipt(
        version=version(change.at),
        total=sum(counts.values()),
        confirmed=counts["enforced"],
        waiting=agents["waiting"],
        enforced=agents["enforced"],
        not_enforcing=agents["notEnforcing"],
        spared=agents["spared"],
        counts=counts,
    )
