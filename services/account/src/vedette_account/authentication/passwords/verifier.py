"""Checking a password, for every route that asks for one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from vedette_account.authentication.attempts.throttle import Throttle, WrongGuess
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.sessions.lifecycle import refuse_if_sso_only
from vedette_account.identity.users import accounts
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, Unauthorised
from vedette_runtime.web.call import Call


class PasswordVerifier:
    """Checks a password, and then yields a transaction that holds `changes.lock`, and the user.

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
        guess = self._throttle.fingerprint(password)
        checked = await self._check(call, email, password, guess)
        async with self._throttle.guessing(call, email, with_code=with_code, guess=guess) as tx:
            if (user := await _lock_if_unchanged(tx, checked)) is None:
                message = "The e-mail address or the password is wrong."
                raise WrongGuess("password", Unauthorised(message, "invalid_credentials"))
            yield tx, user

    @asynccontextmanager
    async def confirming(
        self, call: Call, password: str | None
    ) -> AsyncIterator[tuple[Transaction, User]]:
        """Check a signed-in user's password. A wrong one is 400, as portals sign out on a 401.

        For a user who does not use a password, a recent sign-in stands in.
        """
        email = call.caller.credential.name
        checked = None if password is None else await self._check(call, email, password)
        async with self._throttle.guessing(call, email) as tx:
            user = await accounts.lock_signed_in(tx, call.caller)
            if password is not None:
                await refuse_if_sso_only(tx, user)
                if checked is None or checked.password_hash != user.password_hash:
                    wrong = Invalid("The password is wrong.", "wrong_password")
                    raise WrongGuess("password", wrong)
            elif await accounts.uses_password(tx, user):
                raise Invalid("password: is required")
            else:
                await require_recent_sign_in(tx, call.caller)
            yield tx, user

    async def _check(
        self, call: Call, email: str, password: str, guess: str | None = None
    ) -> User | None:
        """The user, if the password is right. A throttled caller is refused before any hashing."""
        with self._hasher.place():
            await self._throttle.check(call.db, call, email, guess=guess)
            user = await users.by_email(call.db, email)
            matches = await self._hasher.verify(password, user.password_hash if user else None)
        return user if matches else None


async def _lock_if_unchanged(tx: Transaction, checked: User | None) -> User | None:
    if checked is None:
        return None
    await changes.lock(tx)
    user = await users.by_id(tx, checked.id)
    return user if user and user.password_hash == checked.password_hash else None
