"""Fleet's record of the blocks that hosts make by their own rules."""

import hashlib
from collections import defaultdict

from vedette_fleet.enforcement.blocklist import store
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import LimitReached
from vedette_schema.blocks import HostBlock, HostBlocksChanged
from vedette_schema.events import Audience
from vedette_schema.fleet import Agent
from vedette_schema.wire import narrow


async def record(tx: Transaction, agent: Agent, reported: list[HostBlock], most: int) -> None:
    """Store a host's reported blocks. Reporting an ended block again does not revive it."""
    blocks = [_stored(agent, each) for each in reported]
    await store.lock(tx, agent.org_id)
    changed = added = await store.insert(tx, blocks)
    by_outcome: defaultdict[str, list[str]] = defaultdict(list)
    for block, each in zip(blocks, reported, strict=True):
        if each.outcome:
            by_outcome[each.outcome].append(block.id)
    for outcome, ids in by_outcome.items():
        changed += await store.end(tx, ids, "lifted", outcome, None)
    if added and await store.count_of_host(tx, agent.id) > most:
        raise LimitReached(most, "blocks on one host", "Give its rules a shorter duration.")
    if changed:
        event = HostBlocksChanged(agent.id, agent.hostname, [each.id for each in blocks])
        tx.emit(event, Audience(agent.org_id))


async def end_of_removed(tx: Transaction, agent_ids: list[str]) -> None:
    ids = [each.id for each in await store.of_hosts(tx, agent_ids)]
    await store.end(tx, ids, "lifted", "Its agent was removed.", None)


def _stored(agent: Agent, block: HostBlock) -> store.StoredBlock:
    key = f"{agent.id} {block.value} {block.created_at}".encode()
    return narrow(
        block,
        store.StoredBlock,
        id=f"block_{hashlib.blake2b(key, digest_size=12).hexdigest()}",
        org_id=agent.org_id,
        status="active",
        outcome=None,
        agent_id=agent.id,
        created_by="policy",
        scope="host",
        hostname=agent.hostname,
        ended_at=None,
        version_at=None,
        simulated=False,
        pieces=None,
    )
