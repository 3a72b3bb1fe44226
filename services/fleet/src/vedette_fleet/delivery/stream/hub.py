"""Bridges NATS into this worker's open streams, in the log's order and with nothing left out."""

import asyncio
import itertools
from collections import Counter, defaultdict

from nats.aio.client import Client
from nats.aio.msg import Msg

from vedette_domain.account_copy.directory import CopiedDirectory
from vedette_fleet.delivery.stream import store
from vedette_fleet.delivery.stream.audience import shared_set
from vedette_fleet.delivery.stream.reader import Reader, event_frame
from vedette_fleet.delivery.stream.wake_queue import WakeQueue
from vedette_fleet.records.agents import store as agents
from vedette_fleet.settings import FleetSettings
from vedette_runtime.access.directory import Caller
from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.errors import TooMany, Unauthorised, Unavailable
from vedette_runtime.events import store as log
from vedette_runtime.events.bus import events_subject
from vedette_runtime.runtime import Runtime
from vedette_schema.events import Audience, Entry, Position
from vedette_schema.fleet import AgentRetagged
from vedette_schema.wire import decode

# Connections that streams may not take, so that requests are still answered.
_HEADROOM = 0.2
_RECHECKED_AT_ONCE = 200


class Hub:
    def __init__(self, runtime: Runtime, settings: FleetSettings) -> None:
        self.wakes = WakeQueue()
        self._db = runtime.db
        self._directory = runtime.part(CopiedDirectory)
        self._settings = settings
        self._capacity = min(settings.max_streams, int(settings.max_connections * (1 - _HEADROOM)))
        self._readers: set[Reader] = set()
        self._expiring: set[Reader] = set()
        self._needing_account: set[Reader] = set()
        # By organisation and agent, so that one agent's event does not visit every reader.
        self._groups: defaultdict[str | None, dict[str | None, set[Reader]]] = defaultdict(dict)
        self._held: Counter[str] = Counter()
        self._position: Position | None = None
        self._publishing = asyncio.Lock()
        self._gap = asyncio.Event()
        self._checked_revision = -1
        self._retaggings = 0
        self._stopping = False
        runtime.bus.duties.append(self._subscribe)
        runtime.repeat("read the log for streams", self._read_log, 1, self._gap)
        runtime.repeat("recheck streams", self._recheck, 0.25)
        runtime.repeat("keep streams alive", self._keep_alive, settings.keepalive_seconds)
        runtime.on_stop.append(self._stop)

    def __len__(self) -> int:
        return len(self._readers)

    async def join(self, caller: Caller, reader: Reader, revision: int) -> int:
        """Add a reader that was admitted at `revision`. It gets what follows the returned place."""
        if self._position is None:
            await self._read_log()
        if reader.view.agent_id:
            reader.view.tags = await self._tags_of(reader.view.agent_id)
        if self._position is None or self._stopping:
            raise Unavailable("This worker cannot take another stream now.", retry_after=5)
        if len(self) >= self._capacity:
            message = f"This worker has its limit of {self._capacity} open streams."
            raise TooMany(message, retry_after=5)
        most = self._settings.max_streams_per_credential
        if reader.key.role == "gateway":
            most = max(most, caller.org.machine_limit_at(self._db.clock.now()))
        if self._held[reader.key.id] >= most:
            raise TooMany(f"This credential has its limit of {most} open streams.", retry_after=30)
        self._held[reader.key.id] += 1
        self._readers.add(reader)
        if reader.key.expires_at:
            self._expiring.add(reader)
        if caller.needs_account:
            self._needing_account.add(reader)
        self._groups[reader.view.org_id].setdefault(reader.view.agent_id, set()).add(reader)
        self._checked_revision = min(self._checked_revision, revision)
        return self._position.seq

    def leave(self, reader: Reader) -> None:
        reader.close()
        self._readers.remove(reader)
        self._expiring.discard(reader)
        self._needing_account.discard(reader)
        self._held[reader.key.id] -= 1
        if not self._held[reader.key.id]:
            del self._held[reader.key.id]
        group = self._groups[reader.view.org_id]
        group[reader.view.agent_id].remove(reader)
        if not group[reader.view.agent_id]:
            del group[reader.view.agent_id]

    async def _tags_of(self, agent_id: str) -> frozenset[str]:
        """Read again if a retagging passes meanwhile: the reader has not joined, and misses it."""
        while True:
            before = self._retaggings
            agent = await agents.get(self._db, agent_id)
            if before == self._retaggings:
                return shared_set(*(agent.tags if agent else ()))

    async def _subscribe(self, client: Client) -> None:
        await client.subscribe(events_subject("fleet"), cb=self._receive)
        self._gap.set()

    async def _receive(self, message: Msg) -> None:
        entry = decode(message.data, Entry)
        await self._publish_if_next(entry)
        if not self._position or entry.at > self._position.at:
            self._gap.set()

    async def _read_log(self) -> bool:
        """Fill a gap, or stand in for NATS while it is away."""
        start = self._position
        if start is None or not await store.log_continues(self._db, start.seq, start.id):
            head = await log.head(self._db)
            if self._position is start:  # the first read, or the database was restored
                self._position = head
                self._close_all()
            return False
        entries = await log.entries_after(self._db, start.seq)
        for entry in entries:
            await self._publish_if_next(entry)
        return len(entries) > 1

    async def _publish_if_next(self, entry: Entry) -> None:
        async with self._publishing:  # or a later entry could overtake it between two turns
            if self._position and entry.follows(self._position):
                self._position = entry.position
                if entry.audience:
                    await self._publish(entry, entry.audience)

    async def _publish(self, entry: Entry, audience: Audience) -> None:
        if isinstance(retagged := entry.read(AgentRetagged), AgentRetagged):
            self._retaggings += 1
            for reader in self._candidates(audience):
                if reader.view.agent_id == retagged.agent_id:
                    reader.view.tags = shared_set(*retagged.tags)
        frame = event_frame(entry.type, bytes(entry.body), entry.at)
        async for readers in in_chunks(list(self._candidates(audience))):
            for reader in readers:
                if reader.wants(entry.seq, entry.type, audience):
                    reader.push(frame)

    def _candidates(self, audience: Audience) -> "itertools.chain[Reader]":
        if audience.org_id is None:
            return itertools.chain(self._readers)
        group, operators = self._groups.get(audience.org_id, {}), self._groups[None].values()
        if audience.agents and audience.agent_id is None:
            return itertools.chain(*operators, *group.values())
        return itertools.chain(*operators, *(group.get(k, ()) for k in {None, audience.agent_id}))

    async def _recheck(self) -> None:
        """Close the streams whose credential has expired, ended or changed, or may have."""
        if self._needing_account and await self._directory.out_of_touch():
            for reader in self._needing_account:
                reader.close()
        now = self._db.clock.now()
        for reader in self._expiring:
            if reader.key.expires_at and reader.key.expires_at <= now:
                reader.close()
        if self._checked_revision == self._directory.revision:
            return
        self._checked_revision, readers = self._directory.revision, list(self._readers)
        try:
            for start in range(0, len(readers), _RECHECKED_AT_ONCE):
                await asyncio.gather(
                    *map(self._verify, readers[start : start + _RECHECKED_AT_ONCE])
                )
        except Exception:
            self._checked_revision = -1
            raise

    async def _verify(self, reader: Reader) -> None:
        try:
            if (await self._directory.recheck(reader.key.hash)).credential != reader.key:
                reader.close()
        except Unauthorised:
            reader.close()

    async def _keep_alive(self) -> None:
        async for readers in in_chunks(list(self._readers)):
            for reader in readers:
                reader.keep_alive()

    def _stop(self) -> None:
        self._stopping = True
        self._close_all()

    def _close_all(self) -> None:
        for reader in self._readers:
            reader.close()
