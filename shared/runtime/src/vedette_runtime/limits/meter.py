"""Counts usage in fixed windows: in memory, and shared with other workers each second."""

from collections import Counter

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
    shared: bool = True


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
        self._used: dict[int, Counter[str]] = {}  # by the window's end, to drop it whole
        self._unsent: Counter[tuple[str, int]] = Counter()

    def charge(self, allowance: Allowance, amount: int = 1) -> Remaining:
        """Count usage with no round trip, or raise if it would pass the limit."""
        ends, seconds = self._window(allowance)
        if (counts := self._used.get(ends)) is None:
            counts = self._used[ends] = Counter()
        used = counts[allowance.key] + amount
        if used > allowance.limit:
            raise Exceeded(allowance, seconds)
        counts[allowance.key] = used
        if allowance.shared:
            self._unsent[allowance.key, ends] += amount
        return Remaining(allowance.limit, allowance.limit - used, seconds)

    async def charge_exactly(self, tx: Transaction, allowance: Allowance) -> None:
        """For small limits, which a burst must not pass. A rollback gives the use back."""
        ends, seconds = self._window(allowance)
        (total,) = await store.add(tx, [store.Usage(allowance.key, ends, 1)])
        if total.used > allowance.limit:
            raise Exceeded(allowance, seconds)

    async def share(self) -> None:
        now = self._db.clock.seconds()
        self._used = {ends: counts for ends, counts in self._used.items() if ends > now}
        sent, self._unsent = self._unsent, Counter()
        if not sent:
            return
        usage = [store.Usage(key, ends, used) for (key, ends), used in sent.items()]
        for total in await store.add(self._db, usage):
            if counts := self._used.get(total.ends):
                counts[total.key] = total.used + self._unsent[total.key, total.ends]

    def _window(self, allowance: Allowance) -> tuple[int, int]:
        now = int(self._db.clock.seconds())
        seconds = allowance.seconds - now % allowance.seconds
        return now + seconds, seconds
