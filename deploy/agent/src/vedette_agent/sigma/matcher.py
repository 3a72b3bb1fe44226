"""Runs converted rules on records, in an SQLite database in memory."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import re2

from vedette_agent.sigma.records import Record
from vedette_agent.sigma.rules import Outcome, Rule
from vedette_agent.sigma.sources import FIELDS, NUMBERS, Source

# A rule's CPU time for a batch grows with the text, so that long input cannot get a sound rule
# dropped.
BASE_SECONDS = 0.1
SECONDS_A_CHARACTER = 2e-6
_STEPS_BETWEEN_CHECKS = 1000
_MAX_STATEMENTS = 4096


class Match(NamedTuple):
    file: str
    rule: Rule
    record: Record


@lru_cache(maxsize=512)
def pattern(text: str) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 2**20
    return re2.compile(text.encode(), options)


def _regexp(text: str, value: object) -> bool:
    return value is not None and pattern(text).search(str(value).encode()) is not None


class Matcher:
    """Any thread may use it. `outcomes` has the rules of each file, or why they do not run."""

    def __init__(self) -> None:
        self.outcomes: Mapping[str, Outcome] = {}
        self.sources: set[Source] = set()
        self._rules: list[tuple[str, Rule, str]] = []
        self._lock = threading.Lock()
        self._db = _database()

    def load(self, outcomes: Mapping[str, Outcome]) -> None:
        with self._lock:
            self._index(outcomes)
            self._db.close()  # it holds the statements of the old rules
            self._db = _database()
            for file, _, query in self._rules:
                self._run(file, query, BASE_SECONDS * 10)  # finds those that SQLite refuses

    def match(self, source: Source, records: list[Record]) -> list[Match]:
        if not records or source not in self.sources:
            return []
        with self._lock:
            return list(self._matches(source, records))

    def close(self) -> None:
        self._db.close()

    def _index(self, outcomes: Mapping[str, Outcome]) -> None:
        self.outcomes = outcomes
        self._rules = [
            (file, rule, f"SELECT rowid FROM {rule.source} WHERE {rule.where}")
            for file, rules in outcomes.items()
            if not isinstance(rules, str)
            for rule in rules
        ]
        self.sources = {rule.source for _, rule, _ in self._rules}

    def _matches(self, source: Source, records: list[Record]) -> Iterator[Match]:
        db, names = self._db, FIELDS[source]
        rows = ([_storable(each.fields.get(name)) for name in names] for each in records)
        size = sum(len(str(value)) for each in records for value in each.fields.values())
        programs = {each.program for each in records}
        try:
            db.executemany(f"INSERT INTO {source} VALUES ({', '.join('?' * len(names))})", rows)
            for file, rule, query in self._rules:
                if rule.source != source or (rule.programs and programs.isdisjoint(rule.programs)):
                    continue
                for row in self._run(file, query, BASE_SECONDS + size * SECONDS_A_CHARACTER):
                    if _applies(rule, records[row - 1]):
                        yield Match(file, rule, records[row - 1])
        finally:
            db.rollback()

    def _run(self, file: str, query: str, seconds: float) -> list[int]:
        db, deadline = self._db, time.thread_time() + seconds
        db.set_progress_handler(lambda: time.thread_time() > deadline, _STEPS_BETWEEN_CHECKS)
        try:
            return [row for (row,) in db.execute(query)]
        except (sqlite3.Error, ValueError):
            reason = "too slow" if time.thread_time() > deadline else "SQLite cannot run it"
            self._index({**self.outcomes, file: reason})
            return []
        finally:
            db.set_progress_handler(None, 0)


def _database() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=_MAX_STATEMENTS)
    db.create_function("regexp", 2, _regexp, deterministic=True)
    for source, fields in FIELDS.items():
        kinds = {each: "NUMERIC" if each in NUMBERS else "TEXT" for each in fields}
        columns = ", ".join(f'"{name}" {kind} COLLATE NOCASE' for name, kind in kinds.items())
        db.execute(f"CREATE TABLE {source} ({columns})")
    return db


def _applies(rule: Rule, record: Record) -> bool:
    is_its_program = not rule.programs or record.program in rule.programs
    return is_its_program and all(each in record.fields for each in rule.needs)


def _storable(value: str | int | None) -> str | int | None:
    """SQLite's LIKE stops at a NUL, which would hide the rest."""
    return value.replace("\0", " ") if isinstance(value, str) else value
