"""What a bouncer is owed when it polls. No I/O.

docs/guides/administrator/bouncers.md explains the protocol.
"""

from datetime import timedelta

import msgspec

from vedette_intel.feeds.bouncers.profiles import Profile
from vedette_schema.wire import Timestamp

# How long a bouncer may be silent and still learn of every removal. Some keep a ban until told.
CURSOR_RETENTION = timedelta(days=90)
RENEWAL_SECONDS = 3600  # the index indicators_by_renewal has the same number
_RENEWAL = timedelta(seconds=RENEWAL_SECONDS)
# The ages at which a removal is sent again, from 4 minutes to 11 days. A bouncer can miss one: its
# cursor advances even if the answer is lost, or if another bouncer shares the cursor.
_REMINDERS = [timedelta(minutes=4**power) for power in range(1, 8)]


class Cursor(msgspec.Struct, frozen=True):
    seen_at: Timestamp
    first_at: Timestamp
    polled_at: Timestamp


class PollPlan(msgspec.Struct, frozen=True):
    """What the answer to one poll must contain."""

    changes_since: Timestamp
    everything: bool
    renewals: list[int]  # seconds of the hour
    reminders: list[tuple[Timestamp, Timestamp]]  # the periods whose removals are sent again


def plan(profile: Profile, cursor: Cursor | None, now: Timestamp, *, startup: bool) -> PollPlan:
    if cursor is None:
        return PollPlan(now - profile.removals, True, [], [])
    if startup or now - cursor.polled_at >= _RENEWAL:
        return PollPlan(min(cursor.seen_at, now - profile.removals), True, [], [])
    start = min(cursor.polled_at, now - profile.repeat)
    return PollPlan(
        min(cursor.seen_at, now - profile.repeat),
        False,
        _renewals(max(start, cursor.first_at + _RENEWAL), now),
        [(start - age, now - age) for age in _REMINDERS],
    )


def _renewals(start: Timestamp, now: Timestamp) -> list[int]:
    """The seconds of the hour whose bans are due for renewal.

    Each ban is renewed at its own second, which keeps answers small enough to overlap.
    """
    seconds = range(int(start.timestamp()), int(now.timestamp()))
    return [second % RENEWAL_SECONDS for second in seconds]
