"""Finds and follows the logs, and reports what is in them."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from vedette_agent.findings import Finding, Inspector, Report
from vedette_agent.health import Health
from vedette_agent.logs import discovery, journal
from vedette_agent.logs.analysis import Analysis
from vedette_agent.logs.arrivals import Arrivals
from vedette_agent.logs.file import LogFile
from vedette_agent.logs.followed import Followed
from vedette_agent.logs.journal import Journal
from vedette_agent.logs.pipe import StandardInput
from vedette_agent.logs.reader import Reader
from vedette_agent.logs.source import Message, Position, Source, message
from vedette_agent.pace import Pace
from vedette_agent.parsers.library import Library, reads_whole_lines
from vedette_agent.parsers.parser import Parser
from vedette_agent.state import State
from vedette_schema.wire import Wire

POSITIONS = "positions.json"
POLL_SECONDS = 0.25
# A busy log is read this often, since each reading may wait for the disk.
BUSY_SECONDS = 0.1
SEARCH_SECONDS = 5
# Going back over lines that held no attempt does no harm, so their position is saved less often.
SAVE_SECONDS = 30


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
        self._state, self._health = state, health
        self._report, self._inspectors = report, inspectors
        self._library = Library(parsers)
        for path, problem in self._library.problems.items():
            health.report("state", str(path), problem)
        self.detects = self._library.detects
        self._analysis = Analysis(proxies)
        remedy = "Each log is read from its present end."
        self._saved = state.load(POSITIONS, dict[str, Position], remedy) or {}
        self._logs: dict[str, Followed] = {}
        self._globs: list[str] = []
        self._discovers = False
        self._search_at, self._save_at, self._is_saved = 0.0, 0.0, True
        self._lock = threading.Lock()

    def follow(self, paths: list[Path], *, with_journal: bool) -> None:
        """With no paths it finds the logs by itself."""
        self._discovers = not paths
        if self._discovers:
            named = (name for each in self._library.parsers for name in each.definition.files)
            self._globs = list(dict.fromkeys([*named, *discovery.SYSLOG_FILES]))
        if with_journal:
            self._add(Journal(self._saved.get(Journal.name)), required=True)
        for path in dict.fromkeys(p if p == Path("-") else p.absolute() for p in paths):
            if path == Path("-"):
                self._add(StandardInput(), required=True)
            elif discovery.is_glob(path):
                self._globs.append(str(path))
            else:
                self._add(LogFile(path, self._saved.get(str(path))), required=True)
        self._search(start=None)

    def status(self) -> tuple[bool, str | None]:
        """Whether every log is being read, and the problems if not."""
        problems = self._health.problems("watching")
        return not problems, " ".join(problems.values()) or None

    def logs(self) -> list[LogStatus]:
        readers = [each.reader for each in list(self._logs.values())]
        return [LogStatus(each.name, each.kind, each.lines, each.matched) for each in readers]

    def run(self) -> None:
        pace = Pace(BUSY_SECONDS, burst=20)
        with closing(Arrivals()) as arrivals:
            while True:
                if not self.step():
                    pace.wait()
                    sources = [log.source for log in self._logs.values() if not log.is_paused]
                    arrivals.wait(sources, POLL_SECONDS)

    def step(self) -> bool:
        """Returns whether any log had something new."""
        with self._lock:
            if (self._globs or self._discovers) and time.monotonic() >= self._search_at:
                self._search(start=Position())
            read = self._read()
            findings = [each for log, messages in read for each in self._findings(log, messages)]
            if findings:
                self._report(findings)
            is_due = bool(read) or time.monotonic() >= self._save_at
            if self._logs and is_due:  # after `close`, saving would lose the positions
                self._save_positions(at_once=bool(findings))
        return bool(read)

    def close(self) -> None:
        with self._lock:
            for log in self._logs.values():
                log.source.close()
            self._logs, self._globs, self._discovers = {}, [], False

    def _search(self, start: Position | None) -> None:
        """A file that is there at first is read from its end, and a later one from its start."""
        for name in [name for name, log in self._logs.items() if log.is_gone]:
            self._logs.pop(name).source.close()
        if self._discovers and Journal.name not in self._logs and journal.is_running():
            self._add(Journal(self._saved.get(Journal.name)), required=False)
        for pattern in self._globs:
            for name in discovery.matches(pattern, self._logs):
                self._add(LogFile(Path(name), self._saved.get(name, start)), required=False)
        if self._logs:
            self._health.clear("watching", "")
        else:
            sought = "in the usual places" if self._discovers else f"at {', '.join(self._globs)}"
            self._health.report("watching", "", f"It finds no log {sought}. Name one with --log.")
        self._search_at = time.monotonic() + SEARCH_SECONDS

    def _add(self, source: Source, *, required: bool) -> None:
        if isinstance(source, Journal):
            reader = Reader(source.name, self._library, is_named=False)
            reader.kind = "syslog"
        else:
            owner = self._owner(source.name)
            reader = Reader(source.name, self._library, is_named=not self._discovers, owner=owner)
        self._logs[source.name] = Followed(source, reader, self._health, required=required)

    def _owner(self, name: str) -> Parser | None:
        for parser in self._library.parsers:
            is_listed = any(Path(name).match(each) for each in parser.definition.files if each)
            if is_listed and parser.is_own and reads_whole_lines(parser):
                return parser
        return None

    def _read(self) -> list[tuple[Followed, list[Message]]]:
        """The journal comes first, so that its copy of a line is the one that is judged."""
        read: list[tuple[Followed, list[Message] | None]]
        if first := self._logs.get(Journal.name):
            news = first.read()
            read = [(first, news)] + [
                (log, log.read_behind(first.source, journal_is_idle=news is None))
                for log in self._logs.values()
                if log is not first
            ]
        else:
            read = [(log, log.read()) for log in self._logs.values()]
        return [(log, messages) for log, messages in read if messages is not None]

    def _findings(self, log: Followed, messages: list[Message]) -> list[Finding]:
        now = time.time()
        if not log.has_learnt and isinstance(log.source, LogFile):
            with suppress(OSError):
                history = [message("", line, now) for line in log.source.history()]
                self._analysis.learn(log.reader, history)
            log.has_learnt = True
        entries, events = self._analysis.read(log.reader, messages, now)
        if proxy := self._analysis.unnamed_proxy:
            problem = f"{proxy} seems to be a proxy, so attacks through it block nobody."
            self._health.report("state", "proxy", f"{problem} If it is yours, give it to --proxy.")
        inspected = [each for inspect in self._inspectors if entries for each in inspect(entries)]
        return [*map(Finding, events), *inspected]

    def _save_positions(self, *, at_once: bool) -> None:
        places = {name: log.source.position for name, log in self._logs.items()}
        oldest = [log.waiting[0] for log in self._logs.values() if log.waiting]
        for batch in sorted(oldest, key=lambda each: each.due, reverse=True):
            places |= batch.positions
        now = {name: place for name, place in places.items() if place}
        # Lines that are read again must keep their ids, so a new file is noted at once.
        at_once |= any(
            name not in self._saved or self._saved[name].generation != place.generation
            for name, place in now.items()
        )
        if at_once or time.monotonic() >= self._save_at:
            if now != self._saved or not self._is_saved:
                self._saved, self._is_saved = now, self._state.save(POSITIONS, now)
            self._save_at = time.monotonic() + SAVE_SECONDS
