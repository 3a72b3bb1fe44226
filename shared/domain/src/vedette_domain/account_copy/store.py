"""SQL for the copy of account, and for how long account has been silent."""

from vedette_runtime.access.store import REVISION
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import DEFAULT_ORG
from vedette_schema.wire import Timestamp


async def delete_copies(tx: Transaction) -> None:
    await tx.execute("DELETE FROM credentials WHERE copied")
    await tx.execute("DELETE FROM organisations WHERE copied AND id <> %(id)s", id=DEFAULT_ORG)
    tx.touch(REVISION)


async def note_silence(db: Queries, at_most: float, now: Timestamp) -> float:
    """Add the time since the last note, and return the seconds without word from account.

    If that note lies in the future, the clock was set back and the time since is unknown.
    """
    seconds: float = await db.value(
        """UPDATE account_silence SET noted_at = %(now)s, seconds = least(%(at_most)s, CASE
               WHEN noted_at > %(now)s + interval '1 minute' THEN 'infinity'
               ELSE seconds + greatest(0, extract(epoch FROM %(now)s - noted_at)) END)
           RETURNING seconds""",
        at_most=at_most,
        now=now,
    )
    return seconds
