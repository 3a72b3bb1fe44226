"""Argon2 password hashing, in a bounded pool so that it cannot starve other requests."""

import asyncio
import os
import secrets
import sys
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
    return str(_ARGON2.hash(password))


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
        matches = await self._run(lambda: bool(_ARGON2.verify(password, stored or self._decoy)))
        return matches and stored is not None

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
