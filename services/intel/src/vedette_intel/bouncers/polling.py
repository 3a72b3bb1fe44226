"""What a bouncer is owed when it polls. No I/O. docs/bouncers.md explains the protocol."""

from datetime import timedelta

import msgspec

from vedette_schema.wire import Timestamp

BAN = timedelta(hours=4)
# Longer than any ban, so that nothing is forgotten while a bouncer may still enforce it.
MEMORY = 2 * BAN
RENEWAL_SECONDS = 3600  # the index indicators_by_renewal has the same number
_RENEWAL = timedelta(seconds=RENEWAL_SECONDS)
# A bouncer never acknowledges, and two may share a cursor behind NAT.
_REPEAT = timedelta(minutes=1)


class Cursor(msgspec.Struct, frozen=True):
    seen_at: Timestamp
    first_at: Timestamp
    polled_at: Timestamp


class Owed(msgspec.Struct, frozen=True):
    changes_since: Timestamp
    everything: bool
    renewals: list[int]  # seconds of the hour


def owed(cursor: Cursor | None, now: Timestamp, *, startup: bool) -> Owed:
    if startup or cursor is None or now - cursor.polled_at >= _RENEWAL:
        # A firewall may keep its bans through a restart, so the removals come too.
        return Owed(now - MEMORY, True, [])
    return Owed(min(cursor.seen_at, now - _REPEAT), False, _renewals(cursor, now))


def _renewals(cursor: Cursor, now: Timestamp) -> list[int]:
    """Each ban has its own second of the hour, so renewals are few enough to repeat as well."""
    start = max(min(cursor.polled_at, now - _REPEAT), cursor.first_at + _RENEWAL)
    seconds = range(int(start.timestamp()), int(now.timestamp()))
    return [second % RENEWAL_SECONDS for second in seconds]
