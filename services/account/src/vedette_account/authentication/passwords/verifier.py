"""Checking a password, for every route that asks for one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from vedette_account.authentication.attempts.throttle import Throttle, WrongGuess
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.identity.access import changes
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, Unauthorised
from vedette_runtime.web.call import Call


class PasswordVerifier:
    """Checks a password, and then yields a transaction and the user, whose row is locked.

    Hashing is slow, so it is done before the transaction. A password that was changed in between
    counts as wrong.
    """

    def __init__(self, hasher: PasswordHasher, throttle: Throttle) -> None:
        self._hasher = hasher
        self._throttle = throttle

    @asynccontextmanager
    async def signing_in(
        self, call: Call, email: str, password: str, *, with_code: bool
    ) -> AsyncIterator[tuple[Transaction, User]]:
        checked = await self._check(call, email, password)
        async with self._throttle.guessing(call, email, with_code=with_code) as tx:
            if (user := await _lock_if_unchanged(tx, checked)) is None:
                message = "The e-mail address or the password is wrong."
                raise WrongGuess("password", Unauthorised(message, "invalid_credentials"))
            yield tx, user

    @asynccontextmanager
    async def confirming(
        self, call: Call, password: str
    ) -> AsyncIterator[tuple[Transaction, User]]:
        """Check a signed-in user's password. A wrong one is 400, as portals sign out on a 401."""
        email = call.caller.credential.name
        checked = await self._check(call, email, password)
        async with self._throttle.guessing(call, email) as tx:
            await changes.confirm(tx, call.caller)
            if (user := await _lock_if_unchanged(tx, checked)) is None:
                raise WrongGuess("password", Invalid("The password is wrong.", "wrong_password"))
            yield tx, user

    async def _check(self, call: Call, email: str, password: str) -> User | None:
        """The user, if the password is right. A throttled caller is refused before any hashing."""
        with self._hasher.place():
            await self._throttle.check(call.db, call, email)
            user = await users.by_email(call.db, email)
            matches = await self._hasher.verify(password, user.password_hash if user else None)
        return user if matches else None


async def _lock_if_unchanged(tx: Transaction, checked: User | None) -> User | None:
    user = await users.by_id(tx, checked.id, lock=True) if checked else None
    return user if user and checked and user.password_hash == checked.password_hash else None
