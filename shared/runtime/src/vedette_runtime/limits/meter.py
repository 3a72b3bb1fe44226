"""Counts usage in fixed windows: in memory, and shared with other workers each second."""

from collections import Counter, defaultdict

import msgspec

from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import TooMany
from vedette_runtime.limits import store

MINUTE, HOUR, DAY = 60, 3600, 86400


class Allowance(msgspec.Struct, gc=False):
    key: str
    limit: int
    what: str = "requests a minute"
    seconds: int = MINUTE
    shared: bool = True  # if False, each worker counts by itself


class Remaining(msgspec.Struct, gc=False):
    limit: int
    left: int
    reset_seconds: int


class Exceeded(TooMany):
    def __init__(self, allowance: Allowance, seconds: int) -> None:
        message = f"The limit of {allowance.limit} {allowance.what} is used up."
        super().__init__(f"{message} Try again in {seconds} s.", retry_after=seconds)
        self.remaining = Remaining(allowance.limit, 0, seconds)


class Meter:
    def __init__(self, db: Database) -> None:
        self._db = db
        # Keyed by the end of the window, so that an ended window is dropped in one step.
        self._used: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._unsent: Counter[tuple[str, int]] = Counter()

    def charge(self, allowance: Allowance, amount: int = 1) -> Remaining:
        """Count usage with no round trip, or raise if it would pass the limit."""
        ends, remaining = self._room(allowance, amount)
        self._count(allowance, ends, amount)
        return remaining

    def charge_on_commit(self, tx: Transaction, allowance: Allowance, amount: int) -> None:
        """Raise now if it would pass the limit, but count it only once it is stored."""
        ends, _ = self._room(allowance, amount)
        tx.after_commit.append(lambda: self._count(allowance, ends, amount))

    async def charge_exactly(self, tx: Transaction, allowance: Allowance) -> None:
        """Count one use in the database, for small limits that no burst over workers may pass."""
        ends, seconds = self._window(allowance)
        (total,) = await store.add(tx, [store.Usage(allowance.key, ends, 1)])
        if total.used > allowance.limit:
            raise Exceeded(allowance, seconds)

    async def share(self) -> None:
        now = self._db.clock.seconds()
        for ended in [ends for ends in self._used if ends <= now]:
            del self._used[ended]
        sent, self._unsent = self._unsent, Counter()
        if not sent:
            return
        usage = [store.Usage(key, ends, used) for (key, ends), used in sent.items()]
        for total in await store.add(self._db, usage):
            if counts := self._used.get(total.ends):
                counts[total.key] = total.used + self._unsent[total.key, total.ends]

    def _room(self, allowance: Allowance, amount: int) -> tuple[int, Remaining]:
        """The window's end, and what `amount` would leave of it."""
        ends, seconds = self._window(allowance)
        left = allowance.limit - self._used[ends][allowance.key] - amount
        if left < 0:
            raise Exceeded(allowance, seconds)
        return ends, Remaining(allowance.limit, left, seconds)

    def _count(self, allowance: Allowance, ends: int, amount: int) -> None:
        self._used[ends][allowance.key] += amount
        if allowance.shared:
            self._unsent[allowance.key, ends] += amount

    def _window(self, allowance: Allowance) -> tuple[int, int]:
        now = int(self._db.clock.seconds())
        seconds = allowance.seconds - now % allowance.seconds
        return now + seconds, seconds
