"""From the messages of each log to counts on this host, and events for fleet."""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Sequence
from pathlib import Path

from vedette_agent.findings import Finding, Inspector, Report
from vedette_agent.health import Health, cause
from vedette_agent.logs.file import LogFile
from vedette_agent.logs.journal import Journal
from vedette_agent.logs.pipe import StandardInput
from vedette_agent.logs.source import Message, Position, Source
from vedette_agent.parsers import sshd
from vedette_agent.state import State
from vedette_schema.attacks import BRUTE_FORCE, SIGN_IN
from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Timestamp, Wire

POSITIONS = "positions.json"
POLL_SECONDS = 0.1
RETRY_SECONDS = 1
# Going back over lines that held no attempt does no harm, so their position is saved less often.
SAVE_SECONDS = 30
MAX_REMEMBERED = 20_000


class LogStatus(Wire):
    name: str
    kind: str
    read: int
    matched: int


class Watcher:
    """Reads all the logs in turn, from one thread."""

    def __init__(
        self,
        state: State,
        health: Health,
        report: Report,
        inspectors: Sequence[Inspector] = (),
        parsers: Path | None = None,
        proxies: Sequence[str] = (),
    ) -> None:
        self._state = state
        self._health = health
        self.detects = {BRUTE_FORCE}
        self._report = report
        remedy = "Each log is read from its present end."
        self._saved = state.load(POSITIONS, dict[str, Position], remedy) or {}
        self._parsers: dict[Source, sshd.Parser] = {}
        self._retry_at: dict[Source, float] = {}
        self._seen: OrderedDict[tuple[str, sshd.Attempt], Counter[Source]] = OrderedDict()
        self._save_at, self._is_saved = 0.0, True
        self._lock = threading.Lock()

    def follow(self, paths: list[Path], *, with_journal: bool) -> None:
        sources: list[Source] = [
            StandardInput() if path == Path("-") else LogFile(path, self._saved.get(str(path)))
            for path in dict.fromkeys(p if p == Path("-") else p.absolute() for p in paths)
        ]
        if with_journal:
            sources.append(Journal(self._saved.get(Journal.name)))
        self._parsers = {source: sshd.Parser() for source in sources}
        if not sources:
            self._health.report("watching", "", "It watches no log. Give it --journal or --log.")

    def status(self) -> tuple[bool, str | None]:
        """Whether every log is being read, and the problems if not."""
        problems = self._health.problems("watching")
        return not problems, " ".join(problems.values()) or None

    def logs(self) -> list[LogStatus]:
        return [LogStatus(source.name, "sshd", 0, 0) for source in self._parsers]

    def run(self) -> None:
        while True:
            if not self.step():
                time.sleep(POLL_SECONDS)

    def step(self) -> bool:
        """Returns whether any log had something new."""
        with self._lock:
            read = {source: self._read(source) for source in self._parsers}
            events = [
                event
                for source, messages in read.items()
                for message in messages or ()
                for event in self._events(source, message)
            ]
            if events:
                self._report([Finding(each) for each in events])
            if read:  # after `close` there are no sources, and saving would lose the positions
                self._save_positions(at_once=bool(events))
        return any(messages is not None for messages in read.values())

    def close(self) -> None:
        with self._lock:
            for source in self._parsers:
                source.close()
            self._parsers = {}

    def _read(self, source: Source) -> list[Message] | None:
        if time.monotonic() < self._retry_at.get(source, 0):
            return None
        try:
            messages = source.read()
        except OSError as error:
            self._retry_at[source] = time.monotonic() + RETRY_SECONDS
            self._health.report(
                "watching", source.name, f"Cannot read {source.name}: {cause(error)}"
            )
            return None
        self._health.clear("watching", source.name)
        return messages

    def _events(self, source: Source, message: Message) -> list[AgentEvent]:
        at, events = message.at, []
        for number, attempt in enumerate(self._parsers[source].attempts(message)):
            if self._is_first_source(source, message, attempt):
                events.append(_event(attempt, at, f"{message.id}-{number}"))
        return events

    def _is_first_source(self, source: Source, message: Message, attempt: sshd.Attempt) -> bool:
        """Two logs may carry the same messages, as the journal and a syslog file do."""
        if len(self._parsers) == 1:
            return True
        counts = self._seen.setdefault((message.pid, attempt), Counter())
        if len(self._seen) > MAX_REMEMBERED:
            self._seen.popitem(last=False)
        counts[source] += 1
        return all(count < counts[source] for other, count in counts.items() if other != source)

    def _save_positions(self, *, at_once: bool) -> None:
        now = {source.name: source.position for source in self._parsers if source.position}
        # Lines that are read again must keep their ids, so a new file is noted at once.
        at_once |= any(
            name not in self._saved or self._saved[name].generation != place.generation
            for name, place in now.items()
        )
        if at_once or time.monotonic() >= self._save_at:
            if now != self._saved or not self._is_saved:
                self._saved, self._is_saved = now, self._state.save(POSITIONS, now)
            self._save_at = time.monotonic() + SAVE_SECONDS


def _event(attempt: sshd.Attempt, at: float, event_id: str) -> AgentEvent:
    # Only an attacker goes under sourceIp.
    address = {"clientIp" if attempt.succeeded else "sourceIp": attempt.address}
    return AgentEvent(
        type=SIGN_IN if attempt.succeeded else BRUTE_FORCE,
        severity="low" if attempt.succeeded else "medium",
        details=address | {"service": "ssh", "user": attempt.user},
        timestamp=Timestamp.of(max(at, 0)),
        event_id=event_id,
    )
