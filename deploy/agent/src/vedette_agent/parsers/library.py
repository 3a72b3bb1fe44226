"""The built-in parsers and the administrator's, each checked against its examples."""

import time
import tomllib
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from vedette_agent.health import cause
from vedette_agent.parsers import syslog, values
from vedette_agent.parsers.definition import IGNORE, Definition, Example
from vedette_agent.parsers.detections import Detections
from vedette_agent.parsers.parser import Fields, Match, Parser
from vedette_agent.parsers.usual_request import UsualRequest
from vedette_schema.attacks import BRUTE_FORCE, SIGN_IN, WEB_ATTACK

BUILTIN = Path(__file__).with_name("builtin")
_COUNTED = (BRUTE_FORCE, SIGN_IN, WEB_ATTACK)


class Library:
    """A bad file in `folder` is left out, and `problems` says why."""

    def __init__(self, folder: Path | None = None) -> None:
        self.problems: dict[Path, str] = {}
        builtin = {path.stem: _load(path, is_own=False) for path in _files(BUILTIN)}
        self._arrange(list(builtin.values()))
        for parser in builtin.values():
            self._check(parser)
        own: dict[str, Parser] = {}
        formats = [each for each in builtin.values() if each.has_format]
        for path in self._own_files(folder) if folder else []:
            try:
                parser = _load(path, is_own=path.stem not in builtin)
                self._check(parser)
            except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
                self.problems[path] = f"The parser {path} is not used: {cause(error)}"
            else:
                (own if parser.is_own else builtin)[parser.name] = parser
                self._arrange([*own.values(), *builtin.values()])
        if formats == [each for each in builtin.values() if each.has_format]:  # none is replaced
            usual = UsualRequest("web-access", builtin["web-access"].definition, is_own=False)
            self._arrange([*own.values(), usual, *builtin.values()])

    @property
    def detects(self) -> set[str]:
        events = {each.event for parser in self.parsers for each in parser.definition.detections}
        return events - {IGNORE, SIGN_IN}

    def matches(self, parser: Parser, fields: Fields) -> list[Match]:
        """At most one from each file. What the administrator ignores, later files do not see."""
        parsers, detections = self._cached_detections(parser)
        found = []
        for place, rule in detections.fitting(fields):
            if match := parsers[place].match_by(rule, fields):
                found.append(match)
                if match.parser.is_own and match.detection.event == IGNORE:
                    break
        return found

    def _arrange(self, parsers: list[Parser]) -> None:
        self.parsers = parsers
        self._for_requests = [each for each in parsers if each.definition.web == "detections"]
        self.of_program = lru_cache(maxsize=512)(self._of_program)
        self._cached_detections = cache(self._detections_for)

    def _detections_for(self, parser: Parser) -> tuple[list[Parser], Detections]:
        parsers = [parser, *self._for_requests] if parser.definition.web else [parser]
        return parsers, Detections([each.rules for each in parsers])

    def _of_program(self, program: str) -> list[Parser]:
        return [each for each in self.parsers if each.is_for(program)]

    def _own_files(self, folder: Path) -> list[Path]:
        try:
            for path in folder.glob("*.conf"):
                self.problems[path] = f"{path} is not used: a parser's name ends in .toml."
            return _files(folder)
        except FileNotFoundError:
            return []
        except OSError as error:
            self.problems[folder] = f"Cannot read the parsers in {folder}: {cause(error)}"
            return []

    def _check(self, parser: Parser) -> None:
        shown = []
        for number, example in enumerate(parser.definition.examples, 1):
            fields = self._parse(parser, example.line)
            match = parser.match(fields) if fields else None
            if fault := _fault(example, match.fields if match else fields or {}, match):
                raise ValueError(f"example {number} {fault}")
            shown += [match.detection] if match else []
        for number, detection in enumerate(parser.definition.detections, 1):
            for meant in get_close_matches(detection.event, _COUNTED, cutoff=0.85):
                if meant != detection.event:
                    raise ValueError(f"no rule counts '{detection.event}'. Did you mean '{meant}'?")
            if detection not in shown:
                raise ValueError(f"detection {number} matches no example")

    def _parse(self, parser: Parser, line: str) -> Fields | None:
        if parser.definition.web == "detections":
            formats = (each for each in self.parsers if each.definition.web == "format")
            return next(filter(None, (each.parse(line) for each in formats)), None)
        header = syslog.split(line, time.time())
        if parser.is_for(header.program):
            return parser.parse(header.text)
        return parser.parse(line) if reads_whole_lines(parser) else None


def reads_whole_lines(parser: Parser) -> bool:
    """Whether it is for lines with no syslog header."""
    definition = parser.definition
    if definition.web == "detections":
        return False
    return parser.has_format or definition.headless or not definition.program


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix == ".toml")


def _load(path: Path, *, is_own: bool) -> Parser:
    document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    return Parser(path.stem, msgspec.convert(document, Definition), is_own=is_own)


def _fault(example: Example, fields: Fields, match: Match | None) -> str | None:
    event = match.detection.event if match and match.detection.event != IGNORE else None
    address = values.address(fields.get("address", ""))
    if event != example.event:
        return f"gives {event or 'no event'}, but expects {example.event or 'no event'}"
    if event and not address:
        return "gives no address: put {{address}} in the pattern"
    if example.address and address != values.address(example.address):
        return f"gives the address {address}, but expects {example.address}"
    if example.user is not None and fields.get("user", "") != example.user:
        return f"gives the user '{fields.get('user', '')}', but expects '{example.user}'"
    if "time" in fields and values.seconds(fields["time"]) is None:
        return f"has the time '{fields['time']}', which is in no known form"
    return None
