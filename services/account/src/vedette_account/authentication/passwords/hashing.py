"""Argon2 password hashing, in a bounded pool so that it cannot starve other requests."""

import asyncio
import os
import secrets
import sys
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from passlib.hash import argon2  # type: ignore[import-untyped]

from vedette_account.settings import AccountSettings
from vedette_runtime.errors import TooMany

T = TypeVar("T")
_ARGON2 = argon2.using(type="ID", memory_cost=19 * 1024, time_cost=2, parallelism=1)


def hash_password(password: str) -> str:
    """Devices send `ñ` as one character or as two, so the password is first put in one form."""
    return str(_ARGON2.hash(unicodedata.normalize("NFC", password)))


def _matches(password: str, stored: str) -> bool:
    """A stored hash may be of a password that was not normalised, so its other forms count too."""
    composed, decomposed = (unicodedata.normalize(form, password) for form in ("NFC", "NFD"))
    forms = dict.fromkeys([composed, password, decomposed])
    return any(_ARGON2.verify(form, stored) for form in forms)


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere `nice` would slow the whole process
        os.nice(10)


class PasswordHasher:
    """A few threads and a short queue, which bound the memory and the wait in a flood."""

    def __init__(self, settings: AccountSettings) -> None:
        self._threads = ThreadPoolExecutor(settings.hash_threads, "argon2", _lower_priority)
        self._room = settings.hash_threads + settings.hash_queue
        self._decoy = hash_password(secrets.token_hex())

    @contextmanager
    def place(self) -> Iterator[None]:
        """Reserve a place in the queue, or answer 429. Take it before any query, to shed load."""
        if self._room == 0:
            raise TooMany("Too many passwords are waiting to be checked.", "busy", retry_after=2)
        self._room -= 1
        try:
            yield
        finally:
            self._room += 1

    async def hash(self, password: str) -> str:
        with self.place():
            return await self._run(lambda: hash_password(password))

    async def verify(self, password: str, stored: str | None) -> bool:
        """Check a password. Call it inside `place()`.

        With no stored hash it checks a decoy, so the time taken does not reveal unknown accounts.
        """
        matches = await self._run(lambda: _matches(password, stored or self._decoy))
        return matches and stored is not None

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
