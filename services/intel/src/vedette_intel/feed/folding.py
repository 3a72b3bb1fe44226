"""Brings the table of changes level with the log. Writers only append, which keeps them fast."""

from vedette_intel.feed import store
from vedette_intel.feed.store import Folded
from vedette_runtime.batching import Batcher
from vedette_runtime.db.pool import Database
from vedette_runtime.log import store as log


class Folder:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._batcher: Batcher[None, Folded] = Batcher(self._fold, limit=100_000)

    async def level(self) -> Folded:
        """The state once all that was committed before this call is folded."""
        return await self._batcher(None)

    async def _fold(self, waiting: list[None]) -> list[Folded]:
        goal, state = await log.head(self._db), await store.folded(self._db)
        while state.done < goal.seq:
            async with self._db.transaction() as tx:
                state = await store.folded(tx, lock=True)
                if (further := await store.fold(tx, state.done)) is None:
                    break
                state = further
        return [state] * len(waiting)
