"""Limits guessing of passwords and codes. Counts are in PostgreSQL, so replicas share them."""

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
    failures = [each for each in attempts if each.kind != "reset mail"]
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

    async def check(self, db: Queries, call: Call, email: str, with_code: bool = False) -> None:
        attempts = await store.recent(db, digest(email), call.now)
        if seconds := wait(
            attempts, client_network(call.address), with_code, call.now, self._settings
        ):
            self._failures.labels("throttled").inc()
            raise TooMany("Too many failed attempts. Try again later.", retry_after=seconds)

    @asynccontextmanager
    async def guessing(
        self, call: Call, email: str, *, with_code: bool = False
    ) -> AsyncIterator[Transaction]:
        """Open a transaction in which to check one guess, holding a lock on the account.

        The lock keeps parallel guesses from exceeding the limit. Only a `WrongGuess` is counted.
        Raise it before changing anything, because the transaction still commits, to store the
        count.
        """
        account, wrong = digest(email), None
        async with call.db.transaction() as tx:
            await tx.lock(f"guess {account}")
            await self.check(tx, call, email, with_code)
            try:
                yield tx
            except WrongGuess as guess:
                wrong = guess
                await store.add(tx, account, guess.kind, client_network(call.address))
        if wrong:
            self._failures.labels(wrong.kind).inc()
            logger.info("a wrong guess", of=wrong.kind, account=account[:16], ip=call.address)
            raise wrong.answer


async def may_send_reset(tx: Transaction, email: str, most: int) -> bool:
    account = digest(email)
    await tx.lock(f"reset mail {account}")
    if sum(each.kind == "reset mail" for each in await store.recent(tx, account, tx.now)) >= most:
        return False
    await store.add(tx, account, "reset mail", "")
    return True
