"""Publishes the log to JetStream."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import partial

from nats.aio.client import Client
from nats.js.api import StreamConfig
from nats.js.client import JetStreamContext
from nats.js.errors import NotFoundError

from vedette_runtime.concurrency.loops import repeat
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Unavailable
from vedette_runtime.events import store
from vedette_runtime.events.bus import Bus, events_subject, on_the_bus, stream_name
from vedette_runtime.events.stall_probes import store_probe
from vedette_runtime.settings import Settings
from vedette_schema.wire import encode

# Each publication costs the relay and every follower a transaction. So after one with fewer
# entries than this, the relay pauses to let more gather.
_BACKLOG = 20
_GATHER_SECONDS = 0.05
_GATHER_BULK_SECONDS = 0.2
# All workers' probes within this time have one name, so that the stream keeps only one.
_PROBE_SECONDS = 4


class Relay:
    def __init__(self, bus: Bus, db: Database, settings: Settings) -> None:
        self._bus = bus
        self._db = db
        self._subject = events_subject(bus.service)
        self._stream = StreamConfig(
            name=stream_name(bus.service),
            subjects=[self._subject],
            max_age=timedelta(days=settings.log_days).total_seconds(),
            num_replicas=settings.nats_replicas,
        )
        self._has_stream = False
        self._appended = asyncio.Event()
        self._urgent = asyncio.Event()
        db.on_append.append(self._note_commit)

    def _note_commit(self, tx: Transaction) -> None:
        """What all of an organisation's agents must hear, such as a block, ends any pause."""
        self._appended.set()
        if any(to and to.agents and to.agent_id is None for _, to in tx.events):
            self._urgent.set()

    async def run(self, client: Client) -> None:
        self._has_stream = False
        jetstream = client.jetstream(timeout=2)
        declare, publish = partial(self._declare, jetstream), partial(self._publish, jetstream)
        with suppress(Unavailable):
            await declare()
        # Publishing does not wait for declaring: it needs only the stream's leader, while
        # declaring also needs a leader of the whole cluster.
        async with asyncio.TaskGroup() as group:
            group.create_task(repeat("declare the stream", declare, 0.25))
            group.create_task(repeat("probe the stream", partial(self._probe, jetstream), 1))
            # Polling finds what a command or a dead worker wrote, since neither wakes this loop.
            await repeat("relay", publish, 0.5, self._appended)

    async def _publish(self, jetstream: JetStreamContext) -> bool:
        urgent = self._urgent.is_set()
        self._urgent.clear()
        if not urgent and not await store.unpublished(self._db):
            return False
        async with self._db.transaction() as tx:
            published = await store.claim_relay(tx, wait=urgent)
            entries = [] if published is None else await store.entries_after(tx, published)
            if entries:
                try:
                    with on_the_bus():
                        # They leave in order on one connection, without waiting for each other.
                        await asyncio.gather(
                            *(
                                jetstream.publish(
                                    self._subject, encode(entry), headers={"Nats-Msg-Id": entry.id}
                                )
                                for entry in entries
                            )
                        )
                except Unavailable:
                    self._has_stream = False
                    raise
                store.mark_published(tx, entries[-1].seq)
        size = sum(len(entry.body) for entry in entries)
        if len(entries) < _BACKLOG and size < store.PAGE_BYTES / 2:
            in_bulk = any(len(entry.body) >= store.BULKY_BYTES for entry in entries)
            with suppress(TimeoutError):
                async with asyncio.timeout(_GATHER_BULK_SECONDS if in_bulk else _GATHER_SECONDS):
                    await self._urgent.wait()
        return True

    async def _probe(self, jetstream: JetStreamContext) -> None:
        """Find a stall even while there is nothing to publish. Followers get the probes too."""
        name = str(int(self._db.clock.seconds() // _PROBE_SECONDS))
        try:
            await store_probe(jetstream, self._bus.service, name)
        except Unavailable as error:
            self._has_stream = False
            self._bus.failed("store events", error)
        else:
            self._bus.worked("store events")

    async def _declare(self, jetstream: JetStreamContext) -> None:
        if self._has_stream:
            return
        with on_the_bus():
            try:
                await jetstream.update_stream(self._stream)
            except NotFoundError:
                await jetstream.add_stream(self._stream)
        self._has_stream = True
