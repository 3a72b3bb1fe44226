"""From matches to events for fleet, without repeats or storms."""

import hashlib
import threading

from vedette_agent.findings import Finding
from vedette_agent.masking import masked
from vedette_agent.recent import Recent
from vedette_agent.sigma.matcher import Match
from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Object, Timestamp

QUIET_SECONDS = 600
MAX_A_MINUTE = 20  # for one rule, and as many again for running processes
MAX_DETAIL = 2000


class Events:
    """Any thread may use it. `held_back` is set when a running process was over the cap."""

    def __init__(self) -> None:
        self.held_back = False
        self._lock = threading.Lock()
        self._processes: Recent[str, bool] = Recent()
        self._reported_at: Recent[str, float] = Recent()
        self._sent: Recent[tuple[str, bool, float], int] = Recent()
        self._folded: dict[str, int] = {}

    def findings(self, matches: list[Match]) -> list[Finding]:
        with self._lock:
            return [self._finding(each) for each in matches if self._admits(each)]

    def _admits(self, match: Match) -> bool:
        file, _, record = match
        own_id, subject = _digest(match, record.id), _digest(match, record.subject)
        is_running = record.process is not None
        if self._processes.get(own_id):
            return False
        # Each running process needs a finding of its own, or no response could reach it.
        last = None if is_running else self._reported_at.get(subject)
        is_repeat = last is not None and abs(record.at - last) < QUIET_SECONDS
        minute = file, is_running, record.at // 60
        sent = self._sent.get(minute) or 0
        if is_repeat or sent >= MAX_A_MINUTE:
            self._folded[file] = self._folded.get(file, 0) + 1
            self.held_back |= is_running
            return False
        self._sent[minute] = sent + 1
        self._reported_at[subject] = record.at
        if is_running:
            self._processes[own_id] = True
        return True

    def _finding(self, match: Match) -> Finding:
        file, rule, record = match
        about_rule = {"title": rule.title, "author": rule.author, "sigmaId": rule.sigma_id}
        given = {**about_rule, **record.details, "folded": self._folded.pop(file, None)}
        details: Object = {
            name: _shown(name, value) if isinstance(value, str) else value
            for name, value in given.items()
            if value is not None
        }
        event = AgentEvent(
            type=record.type,
            severity=rule.severity,
            details=details,
            timestamp=Timestamp.of(max(record.at, 0)),
            sigma_rule_id=file,
            confidence=rule.confidence,
            event_id=_digest(match, record.id),
        )
        return Finding(event, record.process)


def _shown(name: str, text: str) -> str:
    text = text[:MAX_DETAIL].replace("\0", " ")
    return masked(text) if name in ("line", "commandLine") else text


def _digest(match: Match, text: str) -> str:
    named = f"{match.file} {match.rule.title} {text}"
    return hashlib.blake2b(named.encode(), digest_size=16).hexdigest()
