"""What limits a stolen session: it ends when idle, and grave steps need a recent sign-in."""

from datetime import timedelta

from vedette_account.identity.access import changes
from vedette_account.identity.sessions import store
from vedette_runtime.access.directory import Caller
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden
from vedette_schema.events import Encoded, SessionsUsed
from vedette_schema.wire import Timestamp

RECENT = timedelta(minutes=15)


async def require_recent_sign_in(tx: Transaction, caller: Caller) -> None:
    """A key has no sign-in, and passes."""
    if caller.credential.kind != "session":
        return
    session = await store.details(tx, caller.credential.id)
    if session is None or tx.now - session.proved_at > RECENT:
        raise Forbidden(
            "This needs a sign-in within the last 15 minutes. Sign in again, or give your "
            "password to POST /api/auth/reauthenticate.",
            "reauthentication_required",
        )


class IdleSessions:
    """Gathers the uses that all three services see, and ends the sessions that have none."""

    def __init__(self, db: Database, idle_seconds: int) -> None:
        self._db = db
        self._idle = timedelta(seconds=idle_seconds)

    async def note(self, times: dict[str, Timestamp]) -> None:
        async with self._db.transaction() as tx:
            await changes.lock(tx)  # many rows change, which could deadlock with their ending
            await store.note_uses(tx, times, self._idle)

    async def hear(self, notice: Encoded) -> None:
        if isinstance(used := notice.read(SessionsUsed), SessionsUsed):
            await self.note(used.times)

    async def end(self) -> None:
        moment = self._db.clock.now() - self._idle
        if await store.unused_since(self._db, moment):
            async with self._db.transaction() as tx:
                await changes.lock(tx)
                await changes.revoke(tx, await store.unused_since(tx, moment))
