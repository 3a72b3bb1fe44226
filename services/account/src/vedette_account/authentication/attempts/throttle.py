"""Limits guessing of passwords and codes. Counts are in PostgreSQL, so replicas share them."""

import hmac
import math
import unicodedata
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import structlog

from vedette_account.authentication.attempts import store
from vedette_account.authentication.attempts.store import Attempt
from vedette_account.settings import AccountSettings
from vedette_runtime.access.tokens import digest
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import ApiError, TooMany
from vedette_runtime.limits.addresses import client_network
from vedette_runtime.runtime import Runtime
from vedette_runtime.web.call import Call
from vedette_schema.wire import Timestamp

logger = structlog.get_logger()
_SHORT = timedelta(minutes=5)


class WrongGuess(Exception):
    """Raised inside `Throttle.guessing`, which counts it and then raises `answer`."""

    def __init__(self, kind: store.Kind, answer: ApiError) -> None:
        self.kind = kind
        self.answer = answer


def wait(
    attempts: list[Attempt], address: str, with_code: bool, now: Timestamp, limits: AccountSettings
) -> float:
    """Seconds until another guess is allowed.

    The limit for one IP address is lower than the account's, so that an attacker at one address
    cannot lock the owner out.
    """
    failures = [each for each in attempts if each.kind in ("password", "code")]
    rules = [
        ([f for f in failures if f.address == address], limits.failures_per_address, _SHORT),
        (failures, limits.failures_per_account, store.KEPT),
        ([f for f in failures if with_code and f.kind == "code"], limits.wrong_codes, _SHORT),
    ]
    ends = [counted[most - 1].at + span for counted, most, span in rules if len(counted) >= most]
    return (max([now, *ends]) - now).total_seconds()


class Throttle:
    def __init__(self, runtime: Runtime, settings: AccountSettings) -> None:
        self._settings = settings
        self._failures = runtime.metrics.counter("sign_in_failures", "Refused guesses", "reason")

    def fingerprint(self, password: str) -> str:
        """Keyed, since a wrong password is often close to the right one, or right elsewhere."""
        text = f"guess {unicodedata.normalize('NFC', password)}"
        return hmac.digest(self._settings.secret_key.encode(), text.encode(), "sha256")[:8].hex()

    async def check(
        self, db: Queries, call: Call, email: str, with_code: bool = False, guess: str | None = None
    ) -> None:
        """`guess` is the fingerprint of a password that a stranger gives."""
        attempts = await store.recent(db, digest(email), call.now)
        if seconds := wait(
            attempts, client_network(call.address), with_code, call.now, self._settings
        ):
            self._failures.labels("throttled").inc()
            advice = f"Try again in {math.ceil(seconds / 60)} min."
            raise TooMany(f"Too many failed attempts. {advice}", retry_after=seconds)
        # It is refused even where it is right, and from any address, or the spray would go on.
        most = self._settings.accounts_per_password
        if guess and len(times := await store.sprayed(db, guess, call.now)) >= most:
            self._failures.labels("sprayed").inc()
            raise TooMany(
                "This password has just been tried on many accounts. Try again later, or if it is "
                "yours, reset it.",
                retry_after=(times[most - 1] + store.KEPT - call.now).total_seconds(),
            )

    @asynccontextmanager
    async def guessing(
        self, call: Call, email: str, *, with_code: bool = False, guess: str | None = None
    ) -> AsyncIterator[Transaction]:
        """Open a transaction in which to check one guess, with a lock on the account and the guess.

        The locks keep parallel guesses from exceeding a limit. Only a `WrongGuess` is counted.
        Raise it before changing anything, because the transaction still commits, to store the
        count.
        """
        account, wrong = digest(email), None
        async with call.db.transaction() as tx:
            for name in filter(None, [account, guess]):
                await tx.lock(f"guess {name}")
            await self.check(tx, call, email, with_code, guess)
            try:
                yield tx
            except WrongGuess as error:
                wrong, network = error, client_network(call.address)
                sprayed = guess if wrong.kind == "password" else None
                await store.add(tx, account, wrong.kind, network, sprayed)
        if wrong:
            self._failures.labels(wrong.kind).inc()
            logger.info("a wrong guess", of=wrong.kind, account=account[:16], ip=call.address)
            raise wrong.answer


async def may_send(tx: Transaction, email: str, kind: store.Mail, limits: AccountSettings) -> bool:
    """Count a mail to this address, unless it has had its share of the kind for the hour."""
    account = digest(email)
    await tx.lock(f"{kind} {account}")
    sent = sum(each.kind == kind for each in await store.recent(tx, account, tx.now))
    if sent >= limits.reset_mails_per_hour:
        return False
    await store.add(tx, account, kind, "")
    return True
