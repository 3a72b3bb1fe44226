"""Runs fleet's Sigma rules."""

from pathlib import Path

from vedette_agent.bundle import Bundle
from vedette_agent.findings import Entry, Finding, Report
from vedette_agent.state import State
from vedette_schema.fleet import RuleCount


class SigmaDetector:
    def __init__(self, state: State, bundle: Bundle, report: Report, audit_log: Path) -> None:
        self.detects: set[str] = set()
        self.count = RuleCount()

    def inspect(self, entries: list[Entry]) -> list[Finding]:
        return []

    def run(self) -> None:
        """Keep the rules loaded, and watch process starts."""
