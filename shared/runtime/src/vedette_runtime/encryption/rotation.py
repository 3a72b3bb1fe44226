"""Brings stored secrets under the present key."""

import structlog

from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption import store
from vedette_runtime.encryption.vault import UNENCRYPTED, Vault, WrongKey

logger = structlog.get_logger()


async def rotate(tx: Transaction, vault: Vault, prefix: bytes = b"") -> int:
    """Encrypt again the secrets whose stored form begins with `prefix`, and count them."""
    count = 0
    for secret in await store.secrets(tx, vault.place, prefix):
        try:
            text = vault.open(secret.sealed, secret.row_id)
        except WrongKey as error:
            raise WrongKey(f"{secret.row_id}: {error}") from None
        count += await store.replace(tx, secret, vault.seal(text, secret.row_id))
    return count


async def encrypt_migrated(db: Database, vault: Vault) -> None:
    """Encrypt the secrets that a migration left in clear. Without a key they keep working so."""
    if vault.has_key:
        async with db.transaction() as tx:
            await rotate(tx, vault, UNENCRYPTED)
    elif cause := await fault(db, vault):
        logger.error("stored secrets need a key", cause=cause)


async def fault(db: Queries, vault: Vault) -> str | None:
    """Why a stored secret cannot be read or is not encrypted, or None if all is well."""
    secrets = await store.secrets(db, vault.place)
    for secret in secrets:
        try:
            vault.open(secret.sealed, secret.row_id)
        except WrongKey as error:
            return f"{secret.row_id}: {error}"
    if secrets and not vault.has_key:
        return f"The {vault.place.things} are not encrypted. Set VEDETTE_SECRET_KEY, and restart."
    return None
