"""How long this service has gone without word from account, and so may have missed revocations."""

import math

from vedette_domain.account_copy import store
from vedette_runtime.db.pool import Database


class AccountSilence:
    """Each worker times it, and shares it in the database: word to one worker is word to all."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._since = -math.inf

    @property
    def seconds(self) -> float:
        return self._db.clock.monotonic() - self._since

    def end(self) -> None:
        self._since = self._db.clock.monotonic()

    async def share(self) -> None:
        clock = self._db.clock
        asked_at = clock.monotonic()
        stored = await store.note_silence(self._db, self.seconds, clock.now())
        self._since = max(self._since, asked_at - stored)
