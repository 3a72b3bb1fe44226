"""One parser's file, compiled: the lines that it knows, and what it detects in them."""

import pwd
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import msgspec

from vedette_agent.parsers import values
from vedette_agent.parsers.definition import Definition, Detection
from vedette_agent.parsers.detections import Detections, Rule
from vedette_agent.parsers.patterns import Pattern
from vedette_schema import durations

Fields = dict[str, str]
_PEOPLES_UIDS = range(1000, 60_001)


class Match(NamedTuple):
    parser: "Parser"
    detection: Detection
    fields: Fields


class Parser:
    """`is_own` marks the administrator's. A definition that makes no sense raises `ValueError`."""

    def __init__(self, name: str, definition: Definition, *, is_own: bool) -> None:
        self.name, self.definition, self.is_own = name, definition, is_own
        self.has_format = bool(definition.lines or definition.json)
        defined = definition.define
        self._program = Pattern(definition.program, defined) if definition.program else None
        self._lines = [Pattern(each, defined) for each in definition.lines]
        self.rules = [
            Rule(
                each,
                {field: Pattern(pattern, defined) for field, pattern in each.when.items()},
                Pattern(each.pattern, defined) if each.pattern else None,
            )
            for each in definition.detections
        ]
        for each in definition.detections:
            if durations.seconds(each.within) is None:
                raise ValueError(f"within = '{each.within}' is no duration, such as 10m")
            if each.cancels and each.cancels not in (e.name for e in definition.detections):
                raise ValueError(f"cancels = '{each.cancels}' names no detection in this file")

    def is_for(self, program: str) -> bool:
        return self._program is not None and self._program.fields(program) is not None

    def trusts(self, uid: int, command: str) -> bool:
        """Whether a process that wrote to the journal is really the program."""
        users, commands = self.definition.users, self.definition.commands
        if commands and command not in commands:
            return False
        with suppress(KeyError, OverflowError):
            return pwd.getpwuid(uid).pw_name in users if users else uid not in _PEOPLES_UIDS
        return False

    def parse(self, text: str) -> Fields | None:
        """None if the text is not in this parser's format. One with no format takes any text."""
        if not self.has_format:
            return {"text": text}
        found = self._from_json(text) if self.definition.json else self._from_patterns(text)
        if found is None:
            return None
        fields = {"text": text} | {name: each for name, each in found.items() if each != "-"}
        return add_decoded(fields) if self.definition.web else fields

    def match(self, fields: Fields) -> Match | None:
        """The first detection that fits."""
        fitting = self._detections.fitting(fields)
        return self.match_by(fitting[0][1], fields) if fitting else None

    def match_by(self, rule: Rule, fields: Fields) -> Match | None:
        """For one of its rules that fits."""
        if (most := self.definition.max_length) and len(fields["text"].encode()) > most:
            return None
        if rule.pattern:
            fields = fields | (rule.pattern.fields(fields["text"]) or {})
        return Match(self, rule.detection, fields)

    @cached_property
    def _detections(self) -> Detections:
        return Detections([self.rules])

    def _from_patterns(self, text: str) -> Fields | None:
        for pattern in self._lines:
            if (found := pattern.fields(text)) is not None:
                return found
        return None

    def _from_json(self, text: str) -> Fields | None:
        if not text.startswith("{"):
            return None
        try:
            document = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return None
        found = {
            name: value
            for name, keys in self.definition.json.items()
            for key in reversed(keys)
            if (value := _look_up(document, key))
        }
        return found if found and all(name in found for name in self.definition.required) else None


def add_decoded(request: Fields) -> Fields:
    """Add the fields `page` and `target`."""
    path = request.get("path", "")
    page, mark, query = path.partition("?")
    if "%" in path or "\\" in path or "+" in query:
        page = values.decoded(page)
        path = page + mark + values.decoded(query.replace("+", " "))
    request["page"], request["target"] = page, path
    return request


def _look_up(value: object, dotted_key: str) -> str:
    for key in dotted_key.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, list):  # Caddy logs a secret header as an empty list
        return ", ".join(each for each in value if isinstance(each, str)) or "[]"
    return str(value) if isinstance(value, str | int | float) else ""
