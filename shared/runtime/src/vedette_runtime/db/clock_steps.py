"""Corrects stored due times and leases, which lie too far ahead after the clock is set back."""

import asyncio
from datetime import timedelta

from vedette_runtime.clock import Clock
from vedette_runtime.db.transaction import Transaction

# Replicas' clocks differ a little, and newer transactions commit while this one runs.
_SLACK = timedelta(seconds=5)
# The next run follows at once, so without a pause it would spin on a row that stays locked.
_RETRY_SECONDS = 0.25


async def bring_forward(
    tx: Transaction, clock: Clock, table: str, column: str, longest: timedelta
) -> bool:
    """Lower every later time to `longest` from now, which leaves a lease in use its whole term.

    Waiting for a locked row could deadlock, so it is skipped, and True asks for another run.
    """
    latest = clock.now() + longest
    ahead = f"FROM {table} WHERE {column} > %(beyond)s"
    counts = await tx.value(
        f"""WITH moved AS (
                UPDATE {table} SET {column} = %(latest)s
                WHERE ctid = ANY (ARRAY(SELECT ctid {ahead} FOR NO KEY UPDATE SKIP LOCKED))
                RETURNING 1)
            SELECT ARRAY[(SELECT count(*) {ahead}), (SELECT count(*) FROM moved)]""",
        latest=latest,
        beyond=latest + _SLACK,
    )
    found, moved = counts
    if found and not moved:
        await asyncio.sleep(_RETRY_SECONDS)
    return bool(moved < found)
