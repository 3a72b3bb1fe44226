"""Encrypts stored secrets with a key that is not in the database."""

import hmac
import os
from contextlib import suppress
from dataclasses import dataclass

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from vedette_runtime.errors import ApiError, Conflict
from vedette_runtime.settings import Settings

# Migrations have no key, so they store a secret in clear behind this mark, to be encrypted later.
UNENCRYPTED = b"unencrypted:"
_NONCE_BYTES = len(UNENCRYPTED)


@dataclass(frozen=True)
class SecretColumns:
    """Where a service keeps its secrets: `bytea` columns of tables whose key is `id`."""

    things: str  # what has the secrets, in messages
    columns: tuple[str, ...]  # each as `table.column`
    purpose: bytes  # part of the cipher's key, so it must never change
    if_lost: str  # what a user can do when the key is gone


class WrongKey(ApiError):
    code = "wrong_secret_key"


class Vault:
    """AES-256-GCM. The row's id is bound in, so a secret cannot be moved to another row."""

    def __init__(self, settings: Settings, place: SecretColumns) -> None:
        self.place = place
        keys = (settings.secret_key, *settings.old_secret_keys) if settings.secret_key else ()
        self._ciphers = [AESGCM(hmac.digest(key.encode(), place.purpose, "sha256")) for key in keys]

    @property
    def has_key(self) -> bool:
        return bool(self._ciphers)

    def seal(self, secret: str, row_id: str) -> bytes:
        if not self.has_key:
            raise Conflict(
                "Secrets are stored only encrypted, and the operator has not set "
                "VEDETTE_SECRET_KEY for this service.",
                "not_configured",
            )
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._ciphers[0].encrypt(nonce, secret.encode(), row_id.encode())

    def open(self, sealed: bytes, row_id: str) -> str:
        nonce, text = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        if nonce == UNENCRYPTED:
            return text.decode()
        for cipher in self._ciphers:
            with suppress(InvalidTag):
                return cipher.decrypt(nonce, text, row_id.encode()).decode()
        raise WrongKey(
            "A stored secret cannot be decrypted. The operator must set VEDETTE_SECRET_KEY, and "
            f"put any earlier key in VEDETTE_OLD_SECRET_KEYS. {self.place.if_lost}"
        )
