"""Programs that sign in by themselves with a stored password, as mail clients do.

With a stale password such a program fails for one account, and pauses before it tries again. So
each pause earns that account, at that address, an allowance of failures that are no events.
"""

from dataclasses import dataclass

from vedette_agent.recent import Recent
from vedette_schema.attacks import KNOWN_FACTOR, KNOWN_FOR

PAUSE_SECONDS = 120
KNOWN_PAUSE_SECONDS = 5  # for an account that has signed in from the address
MAX_RETRIES_SAVED = 4
REPORT_SIGN_IN_SECONDS = 86_400


@dataclass(slots=True)
class _Account:
    seen_at: float
    allowance: float = 0
    known_until: float = 0
    quiet_until: float = 0


class Accounts:
    def __init__(self) -> None:
        self._accounts: Recent[tuple[str, str], _Account] = Recent()

    def is_guess(self, address: str, user: str, at: float) -> bool:
        account = self._account(address, user, at)
        is_known = at < account.known_until
        pause, factor = (KNOWN_PAUSE_SECONDS, KNOWN_FACTOR) if is_known else (PAUSE_SECONDS, 1)
        earned = max(at - account.seen_at, 0) // pause
        account.allowance = min(account.allowance + earned, MAX_RETRIES_SAVED * factor)
        account.seen_at = max(at, account.seen_at)
        if user and account.allowance >= 1:
            account.allowance -= 1
            return False
        account.quiet_until = 0
        return True

    def is_notable_sign_in(self, address: str, user: str, at: float) -> bool:
        """The first of a day is, and one that has failures to clear."""
        account = self._account(address, user, at)
        account.known_until = at + KNOWN_FOR.total_seconds()
        account.allowance = MAX_RETRIES_SAVED * KNOWN_FACTOR
        if at < account.quiet_until:
            return False
        account.quiet_until = at + REPORT_SIGN_IN_SECONDS
        return True

    def _account(self, address: str, user: str, at: float) -> _Account:
        key = address, user
        self._accounts[key] = account = self._accounts.get(key) or _Account(at)
        return account
