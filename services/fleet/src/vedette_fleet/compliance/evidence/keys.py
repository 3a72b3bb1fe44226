"""Signing keys. Each is derived from VEDETTE_EVIDENCE_KEY and a stored salt, and is not stored."""

import hmac
import secrets

from vedette_fleet.compliance.evidence import store
from vedette_fleet.settings import FleetSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict
from vedette_schema.evidence import EvidenceKey
from vedette_schema.signing import public_key


def _derive(settings: FleetSettings, salt: bytes) -> bytes:
    if not settings.evidence_key:
        raise Conflict(
            "Fleet cannot sign: the operator has not set VEDETTE_EVIDENCE_KEY.", "no_signing_key"
        )
    return hmac.digest(settings.evidence_key.encode(), salt, "sha256")


async def rotate(tx: Transaction, settings: FleetSettings) -> bytes:
    salt = secrets.token_bytes(32)
    private = _derive(settings, salt)
    await store.add_key(tx, store.Key(public_key(private), salt, tx.now))
    return private


async def _newest(tx: Transaction, settings: FleetSettings) -> bytes | None:
    for key in await store.keys(tx):
        if public_key(private := _derive(settings, key.salt)) == key.public_key:
            return private
    return None


async def current(tx: Transaction, settings: FleetSettings) -> bytes:
    """The newest private key that the setting derives. If the setting has changed, make one."""
    if private := await _newest(tx, settings):
        return private
    await tx.lock("evidence_keys")
    return await _newest(tx, settings) or await rotate(tx, settings)


async def published(tx: Transaction, settings: FleetSettings) -> list[EvidenceKey]:
    signer = public_key(await current(tx, settings)) if settings.evidence_key else None
    return [
        EvidenceKey(key.public_key, key.created_at, key.public_key == signer)
        for key in await store.keys(tx)
    ]
