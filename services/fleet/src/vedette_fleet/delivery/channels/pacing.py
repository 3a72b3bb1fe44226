"""When a Slack or e-mail channel may be sent its next message. No I/O."""

from datetime import timedelta

from vedette_schema.approvals import ApprovalRequested
from vedette_schema.channels import AlertTriggered
from vedette_schema.fleet import SuspiciousSignIn
from vedette_schema.wire import Timestamp

LONGEST_QUIET = timedelta(minutes=10)
_FIRST_QUIET = timedelta(seconds=10)
_LONGEST_IF_URGENT = timedelta(minutes=1)
URGENT = frozenset({AlertTriggered.NAME, SuspiciousSignIn.NAME, ApprovalRequested.NAME})


def quiet_after(now: Timestamp, sent_at: Timestamp, quiet_until: Timestamp) -> Timestamp:
    """The end of the quiet after a message sent now. It doubles for as long as a storm lasts."""
    last = quiet_until - sent_at
    in_storm = now < quiet_until + last
    return now + (min(max(2 * last, _FIRST_QUIET), LONGEST_QUIET) if in_storm else _FIRST_QUIET)


def due(event: str, now: Timestamp, sent_at: Timestamp, quiet_until: Timestamp) -> Timestamp:
    if event in URGENT:
        quiet_until = min(quiet_until, sent_at + _LONGEST_IF_URGENT)
    return max(now, quiet_until)
