"""How often the agent responds: once to each thing, and only so many times an hour."""

import os
import time
from collections.abc import Iterable

from vedette_agent.responses.cases import Case
from vedette_agent.responses.errors import Refused
from vedette_schema.actions import ActionName

HOUR = 3600
CAPS: dict[ActionName, int] = {
    "kill_process": 20,
    "quarantine_file": 20,
    "isolate_host": 3,
    "block_ip": 500,
}
# For each action. Together they are within what fleet takes from one agent.
MAX_REQUESTS = 25
MAX_FAILURES = 100
MAX_ISOLATION_SECONDS = 24 * HOUR
MAX_RENEWED_SECONDS = 7 * 24 * HOUR


def is_repeat(new: Case, cases: Iterable[Case]) -> bool:
    return any(each.action == new.action and _settles(each, new) for each in cases)


def check_cap(action: ActionName, cases: Iterable[Case]) -> None:
    """Approved actions count too, since whoever steals a key can also approve."""
    if sum(each.action == action and _is_recent(each.acted) for each in cases) >= CAPS[action]:
        raise Refused(f"This host's cap of {CAPS[action]} an hour for {action} is reached.")


def check_requests(action: ActionName, cases: Iterable[Case]) -> None:
    requests = sum(
        each.stage == "waiting" or (each.asked is not None and _is_recent(each.asked.at))
        for each in cases
        if each.action == action
    )
    if requests >= MAX_REQUESTS:
        raise Refused(
            f"This host's cap of {MAX_REQUESTS} requests an hour for {action} is reached."
        )


def is_new_failure(new: Case, reason: str, cases: Iterable[Case]) -> bool:
    """A flood of findings must not fill the disk with refusals."""
    recent = [
        (each.subject, each.report.reason)
        for each in cases
        if each.action == new.action and each.stage in ("refused", "failed") and each.report
        if _is_recent(each.changed)
    ]
    return len(recent) < MAX_FAILURES and (new.subject, reason) not in recent


def _settles(earlier: Case, new: Case) -> bool:
    if earlier.stage == "active" and new.action == "isolate_host":
        return True
    if earlier.stage == "waiting" and new.action == "isolate_host":
        return new.needs_approval
    if earlier.subject != new.subject:
        return False
    match earlier.stage:
        case "waiting":
            return new.needs_approval
        case "denied" | "lapsed":
            is_same_thing = bool(earlier.process or earlier.file)
            return new.needs_approval and (is_same_thing or _is_recent(earlier.changed))
        case "active":  # a quarantined file may be put there again
            return not (earlier.file and os.path.lexists(earlier.file.path))
        case "undone":
            return bool(earlier.file) or _is_recent(earlier.changed)
        case "refused" | "failed" | "done" if new.action == "quarantine_file":
            return False  # a file that was gone, changed or deleted may be back
        case "expired":
            return False
        case _:
            return _is_recent(earlier.changed) and time.time() < (earlier.ends or float("inf"))


def _is_recent(at: float | None) -> bool:
    return at is not None and time.time() - at < HOUR
