"""Converts Sigma to SQL. It is a program of its own, so that the agent never holds pySigma.

It reads a JSON list of rule files, and writes a line with the outcome of each.
"""

import os
import resource
import signal
import sys
from collections.abc import Iterator
from typing import Any

import msgspec
import re2
from sigma.backends.sqlite.sqlite import sqliteBackend
from sigma.collection import SigmaCollection
from sigma.conditions import ConditionNOT
from sigma.exceptions import SigmaRegularExpressionError
from sigma.rule import SigmaRule
from sigma.types import SigmaExists, SigmaFieldReference, SigmaNull, SigmaRegularExpression

from vedette_agent.sigma import matcher, sources
from vedette_agent.sigma.rules import TOO_COMPLEX, Outcome, Rule
from vedette_agent.sigma.sources import FIELDS, FULL_TEXT, CannotRun
from vedette_schema.wire import Severity

MAX_CPU_SECONDS = 5  # for one file
MAX_MEMORY_BYTES = 512 * 2**20
_MAX_NAME = 300
_LEVELS: dict[str, tuple[Severity, float]] = {
    "informational": ("low", 0.2),
    "low": ("low", 0.4),
    "medium": ("medium", 0.6),
    "high": ("high", 0.8),
    "critical": ("critical", 0.9),
}
_CONFIDENCE_BY_STATUS = {"stable": 0.05, "test": 0, "experimental": -0.1}


def convert(content: str) -> Outcome:
    try:
        collection = SigmaCollection.from_yaml(content, resolve_references=False)
        rules = [each for each in collection.rules if isinstance(each, SigmaRule)]
        if not rules or len(rules) < len(collection.rules):
            return "a correlation or a filter, which works on other rules"
        return [_rule(each) for each in rules]
    except CannotRun as reason:
        return str(reason)
    except (re2.error, SigmaRegularExpressionError):
        return "has a regular expression that RE2 does not take"
    except (MemoryError, RecursionError):
        return TOO_COMPLEX
    except Exception:  # pySigma meets a malformed rule with errors of any kind
        return "pySigma cannot convert it"


def _rule(rule: SigmaRule) -> Rule:
    log = rule.logsource
    source, programs = sources.locate(log.product, log.category, log.service)
    status = str(rule.status or "experimental")
    if status not in _CONFIDENCE_BY_STATUS:
        raise CannotRun("deprecated or unsupported")
    needs = set()
    for condition in rule.detection.parsed_condition:
        for field, value, is_negated in _comparisons(condition.parsed, is_negated=False):
            fields = {field, value.field} if isinstance(value, SigmaFieldReference) else {field}
            if not fields.issubset(FIELDS[source]):
                raise CannotRun("needs a field that the agent does not have")
            if is_negated or isinstance(value, SigmaNull | SigmaExists):
                needs |= fields
            if isinstance(value, SigmaRegularExpression):
                matcher.pattern(str(value.regexp))
    backend = sqliteBackend(fulltext_field=FULL_TEXT)  # type: ignore[no-untyped-call]
    queries = backend.convert(SigmaCollection([rule]))
    severity, confidence = _LEVELS[str(rule.level or "medium")]
    return Rule(
        sigma_id=str(rule.id) if rule.id else None,
        title=rule.title[:_MAX_NAME],
        author=rule.author[:_MAX_NAME] if rule.author else None,
        severity=severity,
        confidence=round(confidence + _CONFIDENCE_BY_STATUS[status], 2),
        source=source,
        programs=programs,
        where=" OR ".join(f"({each.partition(' WHERE ')[2]})" for each in queries),
        needs=tuple(sorted(needs)),
    )


def _comparisons(node: Any, *, is_negated: bool) -> Iterator[tuple[str, object, bool]]:
    """The field and value of each comparison in a condition, and whether it is under a `not`."""
    if hasattr(node, "value"):
        yield getattr(node, "field", FULL_TEXT), node.value, is_negated
    for each in getattr(node, "args", ()):
        yield from _comparisons(each, is_negated=is_negated or isinstance(node, ConditionNOT))


def _refuse_network(event: str, _: tuple[object, ...]) -> None:
    """Parts of pySigma download MITRE's data when they are first used."""
    if event.startswith("socket."):
        raise PermissionError("the converter does not use the network")


def main() -> None:
    sys.addaudithook(_refuse_network)
    os.nice(10)
    for kind, most in ((resource.RLIMIT_AS, MAX_MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
        if not 0 <= resource.getrlimit(kind)[0] <= most:
            resource.setrlimit(kind, (most, most))
    for content in msgspec.json.decode(sys.stdin.buffer.read(), type=list[str]):
        # The signal ends the process, even within a library's C code.
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
        sys.stdout.buffer.write(msgspec.json.encode(convert(content)) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
