"""Encrypts TOTP secrets with a key that is not in the database."""

import hmac
import os
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from vedette_account.settings import AccountSettings
from vedette_runtime.errors import ApiError

_NONCE_BYTES = 12


class WrongKey(ApiError):
    code = "wrong_secret_key"


class Vault:
    """AES-256-GCM. The user's id is bound in, so a secret cannot be moved to another row."""

    def __init__(self, settings: AccountSettings) -> None:
        keys = (settings.secret_key, *settings.old_secret_keys)
        self._ciphers = [
            AESGCM(hmac.digest(key.encode(), b"totp secrets", "sha256")) for key in keys
        ]

    def seal(self, secret: str, user_id: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._ciphers[0].encrypt(nonce, secret.encode(), user_id.encode())

    def open(self, sealed: bytes, user_id: str) -> str:
        nonce, text = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        for cipher in self._ciphers:
            with suppress(InvalidTag):
                return cipher.decrypt(nonce, text, user_id.encode()).decode()
        raise WrongKey(
            "A two-factor secret cannot be decrypted. Backup codes still work. The operator must "
            "put the earlier key in VEDETTE_OLD_SECRET_KEYS."
        )
