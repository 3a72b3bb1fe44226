"""Runs fleet's Sigma rules."""

import os
import time
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from vedette_agent.bundle import Bundle
from vedette_agent.findings import Entry, Finding, Report
from vedette_agent.health import cause
from vedette_agent.sigma import procfs, records
from vedette_agent.sigma.auditd import AuditLog
from vedette_agent.sigma.events import Events
from vedette_agent.sigma.matcher import Matcher
from vedette_agent.sigma.processes import ProcessTable
from vedette_agent.sigma.records import Record
from vedette_agent.sigma.rules import Conversions, Outcome
from vedette_agent.sigma.sources import Source
from vedette_agent.state import State
from vedette_schema.attacks import SUSPICIOUS_LOG, SUSPICIOUS_PROCESS
from vedette_schema.fleet import RuleCount

POLL_SECONDS = 0.5
RETRY_SECONDS = 60
_BATCH = 256
_OF_STARTS = {"process", "auditd"}  # the sources that the audit log feeds
_AUDIT_READS = 50  # in one step, so that a busy audit log does not stop the polling
_HALF_BLIND = (
    "The agent may not see which programs other users run, so most Sigma rules miss their "
    "processes. Give it CAP_SYS_PTRACE and all of /proc."
)
_BLIND = "/proc is missing or of another pid namespace, so Sigma rules cannot watch processes."


class SigmaDetector:
    def __init__(self, state: State, bundle: Bundle, report: Report, audit_log: Path) -> None:
        self._health = state.health
        self._bundle = bundle
        self._report = report
        self._audit_path = audit_log
        self._audit = AuditLog(state, audit_log, os.getpid())
        self._table = ProcessTable(os.getpid())
        self._conversions, self._matcher, self._events = Conversions(state), Matcher(), Events()
        self._revision: int | None = None
        self._convert_at = self._look_again_at = 0.0
        self._watched: set[Source] = {"process"} if procfs.is_ours() else set()
        # Logs are read before `run` begins, and what they gained meanwhile must meet the rules.
        self._matcher.load(self._conversions.known(bundle.rules("sigma")))

    @property
    def detects(self) -> set[str]:
        """A kind of log counts as watched from its first entry."""
        loaded = self._matcher.sources
        running = loaded & self._watched
        has_starts = "process" in running or ("auditd" in self._watched and loaded & _OF_STARTS)
        kinds = {SUSPICIOUS_PROCESS: has_starts, SUSPICIOUS_LOG: running - {"process"}}
        return {kind for kind, is_found in kinds.items() if is_found}

    @property
    def count(self) -> RuleCount:
        reasons = Counter(map(self._reason_to_skip, self._matcher.outcomes.values()))
        return RuleCount(reasons.pop("", 0), dict(sorted(reasons.items())))

    def inspect(self, entries: list[Entry]) -> list[Finding]:
        self._watched |= {each.kind for each in entries}
        if self._matcher.sources.isdisjoint(("web", "syslog")):
            return []
        return self._findings(
            [records.of_entry(each) for each in entries if each.program != "vedette-agent"]
        )

    def run(self) -> None:
        """Keep the rules loaded, and watch process starts."""
        while True:
            self.step()
            time.sleep(POLL_SECONDS)

    def step(self) -> None:
        if (
            self._revision != self._bundle.revisions["sigma"]
            and time.monotonic() >= self._convert_at
        ):
            self._load()
        if "process" in self._matcher.sources & self._watched:
            self._poll()
        if self._matcher.sources & _OF_STARTS:
            self._read_audit_log()

    def close(self) -> None:
        self._audit.close()
        self._matcher.close()

    def _load(self) -> None:
        revision, files = self._bundle.revisions["sigma"], self._bundle.rules("sigma")
        try:
            self._conversions.update(files)
        except OSError as error:
            self._convert_at = time.monotonic() + RETRY_SECONDS
            self._note("conversion", f"Cannot convert Sigma rules: {cause(error)}")
        else:
            self._revision = revision
            self._note("conversion", None)
        self._matcher.load(self._conversions.known(files))
        self._table = ProcessTable(os.getpid())  # a new rule also finds what is already running
        self._note("audit log", None)
        self._note("processes", _blindness() if "process" in self._matcher.sources else None)

    def _poll(self) -> None:
        # Otherwise a burst of decoys could hide a process behind the cap for good.
        if self._events.held_back and time.monotonic() >= self._look_again_at:
            self._events.held_back, self._look_again_at = False, time.monotonic() + RETRY_SECONDS
            self._table = ProcessTable(os.getpid())
        self._examine(each.record() for each in self._table.poll())

    def _read_audit_log(self) -> None:
        try:
            for _ in range(_AUDIT_READS):
                self._examine(self._audit.read())
                if not self._audit.has_more:
                    break
        except OSError as error:
            self._watched.discard("auditd")
            is_absent = isinstance(error, FileNotFoundError)
            problem = f"Cannot read {self._audit_path} ({cause(error)}), so brief processes escape."
            self._note("audit log", None if is_absent else problem)
        else:
            self._watched.add("auditd")
            self._note("audit log", None)

    def _examine(self, found: Iterable[Record]) -> None:
        rest = iter(found)
        while batch := list(islice(rest, _BATCH)):
            if findings := self._findings(batch):
                self._report(findings)

    def _findings(self, batch: list[Record]) -> list[Finding]:
        return self._events.findings(
            [
                match
                for source in sorted({each.source for each in batch})
                for match in self._matcher.match(source, [e for e in batch if e.source == source])
            ]
        )

    def _reason_to_skip(self, outcome: Outcome) -> str:
        if isinstance(outcome, str):
            return outcome
        if "auditd" not in self._watched and all(each.source == "auditd" for each in outcome):
            return "needs auditd's log"
        return ""

    def _note(self, part: str, problem: str | None) -> None:
        if problem:
            self._health.report("state", f"sigma {part}", problem)
        else:
            self._health.clear("state", f"sigma {part}")


def _blindness() -> str | None:
    if not procfs.is_ours():
        return _BLIND
    return None if procfs.shows_all() else _HALF_BLIND
