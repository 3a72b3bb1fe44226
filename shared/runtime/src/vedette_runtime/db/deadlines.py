"""Stored times that work waits for, and that a clock set back has left too far in the future."""

from datetime import timedelta

from vedette_runtime.clock import Clock
from vedette_runtime.db.transaction import Transaction

# Replicas' clocks differ a little, and newer transactions commit while this one runs.
_SLACK = timedelta(seconds=5)


async def bring_forward(
    tx: Transaction, clock: Clock, table: str, column: str, longest: timedelta
) -> bool:
    """Leave no time more than `longest` ahead. A lease that is in use thus keeps a whole term."""
    latest = clock.now() + longest
    await tx.execute(
        f"""UPDATE {table} SET {column} = %(latest)s WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM {table} WHERE {column} > %(beyond)s
                FOR NO KEY UPDATE SKIP LOCKED))""",
        latest=latest,
        beyond=latest + _SLACK,
    )
    return False
