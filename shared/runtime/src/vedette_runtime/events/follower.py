"""Follows another service's log: live through JetStream, and by asking when that is not enough."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy
from nats.js.client import JetStreamContext
from nats.js.errors import NotFoundError

from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.concurrency.loops import repeat
from vedette_runtime.db.pool import Database
from vedette_runtime.errors import Unavailable
from vedette_runtime.events import store
from vedette_runtime.events.bus import Bus, on_the_bus, stream_name
from vedette_runtime.events.replica import Applier, Replica
from vedette_runtime.events.stall_probes import PROBE, require_drained
from vedette_schema.events import Answer, Encoded, Entry, Position, Question
from vedette_schema.wire import decode, encode

_SILENCE_SECONDS = 2
_BATCH = 20  # log entries; each has up to 100 changes, and applying them holds the event loop
_GATHER_SECONDS = 0.02


class Follower:
    def __init__(
        self, db: Database, bus: Bus, replica: Replica, on_caught_up: Callable[[], None]
    ) -> None:
        self.owner = replica.OWNER
        self._db = db
        self._bus = bus
        self._on_caught_up = on_caught_up
        self._work = f"deliver {self.owner}'s events"
        self._replays = replica.REPLAYS
        self._applier = Applier(db, replica)
        self._repairs: Batcher[None, None] = Batcher(self._repair, limit=100_000)
        self._consumer: JetStreamContext.PullSubscription | None = None
        self._started = time.monotonic()
        self._caught_up_at: float | None = None

    @property
    def behind_seconds(self) -> float:
        """How long ago this worker last knew that it had everything."""
        return time.monotonic() - (self._caught_up_at or self._started)

    @property
    def current(self) -> bool:
        return self._caught_up_at is not None and self.behind_seconds < 3 * _SILENCE_SECONDS

    async def catch_up(self) -> None:
        """Return once all that the owner had committed is applied. Callers share one attempt."""
        await self._repairs(None)

    async def check(self) -> None:
        """Ask the owner when nothing has come lately, since a lost message would go unnoticed."""
        await self._applier.retry_parked()
        if self._caught_up_at is None or self.behind_seconds > _SILENCE_SECONDS:
            await self.catch_up()

    async def run(self, client: Client) -> None:
        self._consumer = None
        jetstream = client.jetstream(timeout=2)
        await repeat(f"follow {self.owner}", lambda: self._consume(jetstream), 0.1)

    async def _consume(self, jetstream: JetStreamContext) -> bool:
        if self._consumer is None:
            try:
                with on_the_bus():
                    self._consumer = await self._subscribe(jetstream)
            except Unavailable as error:
                self._note_failure(error)
                raise
            await self.catch_up()  # for what was published before the consumer existed
        try:
            with on_the_bus():
                messages = await self._fetch(self._consumer)
            if not messages:
                await require_drained(self._consumer)
        except Unavailable as error:
            self._note_failure(error)
            consumer, self._consumer = self._consumer, None
            with on_the_bus():
                await consumer.unsubscribe()
            raise
        self._bus.worked(self._work)
        with on_the_bus():
            for message in messages:
                if message.data == PROBE:
                    await message.ack()
        if events := [message for message in messages if message.data != PROBE]:
            await self._take(events)
        return True

    def _note_failure(self, error: Unavailable) -> None:
        if isinstance(error.__cause__, NotFoundError):  # an owner that never ran has no stream
            self._bus.worked(self._work)
        else:
            self._bus.failed(self._work, error)

    def _note_caught_up(self) -> None:
        self._caught_up_at = time.monotonic()
        self._on_caught_up()

    async def _subscribe(self, jetstream: JetStreamContext) -> JetStreamContext.PullSubscription:
        name, stream = self._bus.service, stream_name(self.owner)
        config = ConsumerConfig(
            durable_name=name,
            deliver_policy=DeliverPolicy.NEW,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=5,
            max_deliver=10,
        )
        await jetstream.add_consumer(stream, config)
        return await jetstream.pull_subscribe_bind(name, stream)

    async def _fetch(self, consumer: JetStreamContext.PullSubscription) -> list[Msg]:
        """Wait for one message, then take what is queued: a larger fetch waits to be filled."""
        messages: list[Msg] = []
        with suppress(TimeoutError):
            messages += await consumer.fetch(1, timeout=_SILENCE_SECONDS)
            queued = min(messages[0].metadata.num_pending, _BATCH)
            if queued < _BATCH and len(messages[0].data) >= store.BULKY_BYTES:
                # The relay is probably still sending what it has gathered.
                await asyncio.sleep(_GATHER_SECONDS)
                queued = _BATCH
            if queued:
                messages += await consumer.fetch(queued, timeout=0.05)
        return messages

    async def _take(self, messages: list[Msg]) -> None:
        entries = [decode(message.data, Entry) for message in messages]
        position = await self._applier.advance(sorted(entries, key=lambda entry: entry.seq))
        # An entry that was not applied shows a gap. Times are compared, because an owner that was
        # restored from a backup uses its sequence numbers again.
        if any(entry.at > position.at for entry in entries):
            with suppress(Unavailable):
                await self.catch_up()
                position = await store.position(self._db, self.owner)
        elif position.id == entries[-1].id and not messages[-1].metadata.num_pending:
            self._note_caught_up()
        with on_the_bus():
            for message, entry in zip(messages, entries, strict=True):
                await (message.ack() if entry.at <= position.at else message.nak(delay=0.2))

    async def _repair(self, waiting: list[None]) -> list[None]:
        position, goal = await store.position(self._db, self.owner), None
        while True:
            answer = await self._ask(Question(position))
            assert answer.head
            goal = goal or answer.head  # fixed, or a busy owner's head is never reached
            if not answer.known:
                resume = answer.resume if self._replays and answer.resume else answer.head
                await self._applier.swap(position, resume, self._snapshot(position))
                position = await store.position(self._db, self.owner)
                continue
            if answer.entries:
                position = await self._applier.advance(answer.entries)
            if position.seq >= min(goal.seq, answer.head.seq):
                self._note_caught_up()
                return waiting

    async def _snapshot(self, position: Position) -> AsyncIterator[list[Encoded]]:
        cursor: str | None = ""
        while cursor is not None:
            answer = await self._ask(Question(position, snapshot=cursor))
            yield answer.events
            cursor = answer.next_page

    async def _ask(self, question: Question) -> Answer:
        return decode(await self._bus.ask(self.owner, encode(question)), Answer)
