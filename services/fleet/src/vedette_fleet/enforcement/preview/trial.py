"""Runs a policy, and the present ones beside it, over an organisation's events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache

from vedette_fleet.enforcement.allowlist import store as allowlist
from vedette_fleet.enforcement.policies import rules
from vedette_fleet.enforcement.policies import store as policies
from vedette_fleet.enforcement.preview import store
from vedette_fleet.enforcement.preview.replay import Replay, Rules
from vedette_fleet.enforcement.preview.report import report
from vedette_fleet.enforcement.thresholds.verdicts import by_track
from vedette_fleet.records.threats.store import id_prefix
from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.db.queries import Queries
from vedette_schema.policies import NewPolicy, Rule
from vedette_schema.previews import Preview
from vedette_schema.wire import EPOCH, Timestamp, decode

MAX_EVENTS = 3_000_000
_PROPOSED = -1  # in place of a version
_Assignment = list[tuple[store.Host, Rules]]


async def preview(
    db: Queries, org_id: str, policy: NewPolicy, since: Timestamp | None, now: Timestamp
) -> Preview:
    oldest = await store.time_of_nth_latest(db, org_id, MAX_EVENTS)
    since = max(filter(None, (since, oldest)), default=None)
    spared = [each.value for each in await allowlist.of(db, org_id) if each.type == "ip"]
    spared += await store.spared(db, org_id)
    sign_ins = await store.sign_ins(db, org_id)
    proposed, present = await _assignments(db, org_id, policy)
    replays = [Replay(proposed, spared, sign_ins)]
    if present != proposed:
        replays.append(Replay(present, spared, sign_ins))
    survey = await store.survey(db, org_id, since or EPOCH, *_loosest(proposed + present))
    async with aclosing(_pages(db, org_id, survey.dense, since or EPOCH, now)) as pages:
        async for page in pages:
            for replay in replays:
                async for events in in_chunks(page):
                    replay.take(events)
    for replay in replays:
        replay.finish()
    outcomes = replays[0].outcomes, replays[-1].outcomes
    return await asyncio.to_thread(report, *outcomes, sign_ins, survey.events, since)


async def _assignments(
    db: Queries, org_id: str, policy: NewPolicy
) -> tuple[_Assignment, _Assignment]:
    """Each host's rules if the policy were published, and as they are."""
    hosts = await store.hosts(db, org_id)
    versions: dict[int | None, list[Rule]] = {_PROPOSED: policy.rules}
    for version in {each.version for each in hosts}:
        stored = await policies.by_version(db, version) if version else None
        versions[version] = stored.rules if stored else []

    @cache
    def merged(version: int | None, overrides: bytes) -> Rules:
        return by_track(rules.merged(versions[version], decode(overrides, list[Rule])))

    def under(host: store.Host, version: int | None) -> tuple[store.Host, Rules]:
        return host, merged(version, bytes(host.overrides or b"[]"))

    tags = set(policy.tags)
    return (
        [under(each, _PROPOSED if tags.issubset(each.tags) else each.version) for each in hosts],
        [under(each, each.version) for each in hosts],
    )


def _loosest(hosts: _Assignment) -> tuple[int, int]:
    """The lowest threshold and the longest window. Who never reaches those needs no replay."""
    distinct = {id(tracks): tracks for _, tracks in hosts}.values()
    found = [e for tracks in distinct for t in tracks.values() for each in t.values() for e in each]
    least = min((int(rule.threshold) for rule in found), default=MAX_EVENTS)
    return least, max((rule.window for rule in found), default=0)


async def _pages(
    db: Queries, org_id: str, dense: str, since: Timestamp, until: Timestamp
) -> AsyncGenerator[list[store.Event], None]:
    """The database reads the next page while the caller works on this one."""
    end = f"{id_prefix(until)}~"
    coming = asyncio.create_task(store.events(db, org_id, dense, id_prefix(since), end))
    try:
        while page := await coming:
            coming = asyncio.create_task(store.events(db, org_id, dense, page[-1][0], end))
            yield page
    finally:
        coming.cancel()
