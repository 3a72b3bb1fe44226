"""Remembers a write's result for a day, so that a retry does not write again."""

from datetime import timedelta

import msgspec

from vedette_runtime.db.queries import records
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Invalid

KEPT = timedelta(hours=24)
_MAX_KEY = 255


class _Earlier(msgspec.Struct):
    digest: bytes
    result: msgspec.Raw


async def claim(tx: Transaction, credential_id: str, key: str, digest: bytes) -> msgspec.Raw | None:
    """The result stored under this key, or None if it is new. Waits for a request that holds it."""
    _check_length(key)
    if await tx.execute(
        """INSERT INTO idempotency VALUES (%(id)s, %(key)s, %(digest)s, NULL, %(now)s)
           ON CONFLICT (credential_id, key) DO UPDATE SET digest = %(digest)s, at = %(now)s
           WHERE idempotency.at < %(oldest)s""",
        id=credential_id,
        key=key,
        digest=digest,
        now=tx.now,
        oldest=tx.now - KEPT,
    ):
        return None
    earlier = await tx.exactly(
        _Earlier,
        "SELECT digest, result FROM idempotency WHERE credential_id = %(id)s AND key = %(key)s",
        id=credential_id,
        key=key,
    )
    if earlier.digest != digest:
        raise Conflict("Idempotency-Key: was used for another request", "idempotency_conflict")
    return earlier.result


def remember(tx: Transaction, credential_id: str, key: str, result: object) -> None:
    tx.defer(
        "UPDATE idempotency SET result = %(result)s WHERE credential_id = %(id)s AND key = %(key)s",
        id=credential_id,
        key=key,
        result=records(result),
    )


def remember_unclaimed(
    tx: Transaction, credential_id: str, key: str, digest: bytes, result: object
) -> None:
    """For a transaction that many requests share. Its commit fails if a key was used before."""
    _check_length(key)
    tx.gather(
        """INSERT INTO idempotency SELECT id, key, decode(digest, 'hex'), result, at
           FROM json_to_recordset(%(rows)s)
               AS given (id text, key text, digest text, result json, at timestamptz)
           ORDER BY id, key""",
        [{"id": credential_id, "key": key, "digest": digest.hex(), "result": result, "at": tx.now}],
    )


def _check_length(key: str) -> None:
    if len(key) > _MAX_KEY:
        raise Invalid(f"Idempotency-Key: is longer than {_MAX_KEY} characters")
