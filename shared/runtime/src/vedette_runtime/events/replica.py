"""A service's copy of what another service owns, and the exactly-once rules for changing it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import ClassVar

import structlog

from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Unavailable
from vedette_runtime.events import store
from vedette_schema.events import Encoded, Entry, Event, Position, ServiceName

logger = structlog.get_logger()
_ATTEMPTS = 3


class Replica(ABC):
    OWNER: ClassVar[ServiceName]
    EVENTS: ClassVar[tuple[type[Event], ...]]
    # True if events report happenings, such as attacks, which a snapshot does not hold. After a
    # snapshot, the missed events that are still in the owner's log are then applied too.
    REPLAYS: ClassVar[bool] = False
    # Whether an event that keeps failing is parked and skipped. If not, a snapshot is taken.
    PARKS: ClassVar[bool] = True

    @abstractmethod
    async def apply(self, tx: Transaction, events: Sequence[Event]) -> None: ...

    @abstractmethod
    async def clear(self, tx: Transaction) -> None:
        """Forget the owner's state. A snapshot follows in the same transaction."""


class Applier:
    """Moves the position in the transaction that applies the events, so a repeat does nothing."""

    def __init__(self, db: Database, replica: Replica) -> None:
        self._db = db
        self._replica = replica
        self._owner = replica.OWNER

    async def advance(self, entries: list[Entry]) -> Position:
        """Apply those entries that follow on from the position, and return the new one."""
        try:
            return await self._try(entries)
        except Unavailable:
            raise
        except Exception:
            if not self._replica.PARKS:
                logger.exception("an event failed, so a snapshot is needed", owner=self._owner)
                async with self._db.transaction() as tx:
                    return await self._forget_position(tx)
            return [await self._apply_or_park(entry) for entry in entries][-1]

    async def _apply_or_park(self, entry: Entry) -> Position:
        for _ in range(_ATTEMPTS):
            try:
                return await self._try([entry])
            except Unavailable:
                raise
            except Exception as error:
                failure = error
        logger.error("an event was parked", owner=self._owner, seq=entry.seq, exc_info=failure)
        return await self._try([entry], failure=repr(failure))

    async def _try(self, entries: list[Entry], failure: str | None = None) -> Position:
        async with self._db.transaction() as tx:
            position = await store.position(tx, self._owner, lock=True)
            fresh = []
            for entry in entries:
                if entry.follows(position):
                    fresh.append(entry)
                    position = entry.position
            if fresh:
                if failure:
                    await store.park(tx, self._owner, fresh[0], failure)
                else:
                    await self._apply(tx, fresh)
                await store.move(tx, self._owner, position)
        return position

    async def _apply(self, tx: Transaction, encoded: Sequence[Encoded]) -> None:
        """Unknown types are skipped, so that an owner may run a newer release."""
        if events := [event for each in encoded if (event := each.read(*self._replica.EVENTS))]:
            await self._replica.apply(tx, events)

    async def swap(
        self, seen: Position, resume: Position, pages: AsyncIterator[list[Encoded]]
    ) -> None:
        """Replace the copy whole, unless another worker has moved on from `seen` meanwhile."""
        async with self._db.transaction() as tx:
            if await store.position(tx, self._owner, lock=True) != seen:
                return
            await self._replica.clear(tx)
            async for page in pages:
                await self._apply(tx, page)
            await store.move(tx, self._owner, resume)
            if self._replica.REPLAYS and resume.at > seen.at:
                await store.note_missed(tx, self._owner, seen.at, resume.at)
                span = {"start": str(seen.at), "end": str(resume.at)}
                logger.warning("events were pruned unread", owner=self._owner, **span)
        logger.info("took a snapshot", owner=self._owner)

    async def retry_parked(self) -> None:
        while parked := await store.claim_retry(self._db, self._owner):
            async with self._db.transaction() as tx:
                await store.position(tx, self._owner, lock=True)
                await store.unpark(tx, parked)
                if self._replica.REPLAYS:
                    await self._apply(tx, [Encoded(parked.type, parked.body)])
                else:
                    await self._forget_position(tx)  # the event may be outdated by now

    async def _forget_position(self, tx: Transaction) -> Position:
        """Force a snapshot, by moving to a position that the owner does not know."""
        unknown = Position(-1, "", (await store.position(tx, self._owner, lock=True)).at)
        await store.move(tx, self._owner, unknown)
        return unknown
