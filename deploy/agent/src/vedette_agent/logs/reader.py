"""Recognises the kind of one log from its lines, and keeps a client from forging a line of it."""

import math
from typing import NamedTuple

from vedette_agent.logs.source import Message
from vedette_agent.parsers import values
from vedette_agent.parsers.library import Library, reads_whole_lines
from vedette_agent.parsers.parser import Fields, Match, Parser

# Lines that were written together are read within this time of each other.
_TOGETHER_SECONDS = 2


class Reading(NamedTuple):
    at: float
    parser: Parser | None = None
    fields: Fields = {}
    matches: list[Match] = []


class Reader:
    """`owner` is the parser that names this file. Only a log that `is_named` may be any kind."""

    def __init__(
        self, name: str, library: Library, *, is_named: bool, owner: Parser | None = None
    ) -> None:
        self.name, self.kind = name, owner.name if owner else "unknown"
        self.lines = self.matched = 0
        self._library, self._owner = library, owner
        whole = [each for each in library.parsers if reads_whole_lines(each)]
        self._formats = [each for each in whole if each.has_format and not each.is_own]
        self._own = [each for each in whole if is_named and each.is_own]
        self._headless = [e for e in whole if is_named and not e.has_format and not e.is_own]
        self._may_hold_syslog = True
        self._follows_unknown = False
        self._forgeable: set[str] = set()  # the programs, with "" for the whole log
        self._spill, self._spill_until = 0, 0.0

    def read(self, message: Message, now: float | None) -> Reading:
        """`now` is None if the line is not new, and its own time must serve."""
        follows_unknown = self._follows_unknown
        parser, fields = self._recognise(message) or (None, {})
        self._follows_unknown = parser is None
        at = (values.seconds(fields["time"]) if "time" in fields else None) or message.at
        at = min(at, now or at)
        is_spilt = self._spill > 0 and (now or at) <= self._spill_until
        self._spill -= len(message.line)
        if parser and parser.definition.forgeable:
            self._forgeable.add(message.program)
        if parser is None or (follows_unknown and parser.definition.forgeable):
            return Reading(at)
        if now and not message.begins_write and self._forgeable & {"", message.program}:
            return Reading(at, parser, fields | {"address": ""})
        matches = self._library.matches(parser, fields)
        if parser.definition.spill and not matches:
            self._expect_spill(message.line, parser.definition.spill, now or at)
        return Reading(at) if is_spilt else Reading(at, parser, fields, matches)

    def _expect_spill(self, line: str, most: int, now: float) -> None:
        """The line may quote a client's line break, and then the client wrote the next ones."""
        until = math.inf if line.count('"') % 2 else now + _TOGETHER_SECONDS
        self._spill_until = max(until, self._spill_until) if self._spill > 0 else until
        self._spill = most - len(line)

    def _recognise(self, message: Message) -> tuple[Parser, Fields] | None:
        if self._owner:
            return _first([self._owner], message.line)
        if message.program and (parsers := self._library.of_program(message.program)):
            if not self._may_hold_syslog:
                return None
            self._note_kind("syslog")
            return _first(parsers, message.text)
        if found := _first(self._own, message.line):
            self._note_kind(found[0].name)
            return found
        if message.program:
            self._note_kind("syslog")
            return None
        if found := _first(self._formats, message.line):
            # A web log quotes its clients, so looser parsers must not see its lines from now on.
            self.kind, self._own, self._headless = found[0].name, [], []
            self._may_hold_syslog &= not found[0].definition.spill
        elif found := _first(self._headless, message.line):
            self._note_kind(found[0].name)
        return found

    def _note_kind(self, kind: str) -> None:
        if self.kind == "unknown":
            self.kind = kind


def _first(parsers: list[Parser], text: str) -> tuple[Parser, Fields] | None:
    """A parser with no format knows only the lines that it detects something in."""
    for parser in parsers:
        if (fields := parser.parse(text)) and (parser.has_format or parser.match(fields)):
            return parser, fields
    return None
