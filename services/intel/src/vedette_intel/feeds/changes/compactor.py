"""Compacts the event log into a table of each indicator's latest change, which the feeds read.

Writers only append to the log, which keeps them fast.
"""

from msgspec.structs import replace

from vedette_intel.feeds.changes import store
from vedette_intel.feeds.changes.store import FeedState
from vedette_intel.indicators.marked import store as marked
from vedette_intel.indicators.marked.visibility import FEEDS, Reader, View, ceiling_of
from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.db.pool import Database
from vedette_runtime.events import store as log
from vedette_runtime.web.call import Call
from vedette_schema.wire import EPOCH


class ChangeCompactor:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._batcher: Batcher[None, FeedState] = Batcher(self._compact, limit=100_000)

    async def catch_up(self) -> FeedState:
        """Compact all that was committed before this call, and return the feed's state."""
        return await self._batcher(None)

    async def catch_up_for(self, call: Call) -> tuple[Reader, FeedState]:
        """Catch up, and return the caller's reader and state, including its marked changes."""
        state = await self.catch_up()
        if not (ceiling := min(ceiling_of(call), FEEDS)):
            return self._db, state
        own = await marked.times(self._db, call.caller.org.id, ceiling)
        if own.at is None:
            return self._db, state
        return View(self._db, call.caller.org.id, ceiling), replace(
            state,
            at=max(state.at, own.at),
            bundle_at=max(state.bundle_at, own.listing_at or EPOCH),
            recut_at=max(state.recut_at, own.recut_at or EPOCH),
        )

    async def _compact(self, waiting: list[None]) -> list[FeedState]:
        goal, state = await log.head(self._db), await store.state(self._db)
        while state.done < goal.seq:
            async with self._db.transaction() as tx:
                state = await store.state(tx, lock=True)
                if (further := await store.compact(tx, state.done)) is None:
                    break
                state = further
        return [state] * len(waiting)
