"""Finds the detections that fit a line, with one look at each field for all of them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import getitem, or_
from typing import NamedTuple

from vedette_agent.parsers.definition import Detection
from vedette_agent.parsers.patterns import Pattern, PatternSet

_REMEMBERED_VALUES, _LONGEST_REMEMBERED = 2048, 256


class Rule(NamedTuple):
    detection: Detection
    conditions: dict[str, Pattern]
    pattern: Pattern | None


class _Field(dict[str | None, int]):
    """The rules that each value of a field fails, as bits. Most values soon come again."""

    def __init__(self, patterns: dict[int, Pattern], *, whole: bool) -> None:
        self._bits = list(patterns)
        self._all = sum(patterns)
        self._patterns = PatternSet(list(patterns.values()), whole=whole)

    def __missing__(self, value: str | None) -> int:
        failed = self._all
        for place in self._patterns.matching(value or ""):
            failed -= self._bits[place]
        if len(self) >= _REMEMBERED_VALUES:
            self.clear()
        if value is None or len(value) <= _LONGEST_REMEMBERED:
            self[value] = failed
        return failed


class Detections:
    """`files` has the rules of each parser."""

    def __init__(self, files: Sequence[Sequence[Rule]]) -> None:
        self._rules = [(place, rule) for place, rules in enumerate(files) for rule in rules]
        patterns: defaultdict[tuple[str, bool], dict[int, Pattern]] = defaultdict(dict)
        for number, (_, rule) in enumerate(self._rules):
            for name, pattern in rule.conditions.items():
                patterns[name, False][1 << number] = pattern
            if rule.pattern:
                patterns["text", True][1 << number] = rule.pattern
        self._names = [name for name, _ in patterns]
        self._fields = [_Field(each, whole=whole) for (_, whole), each in patterns.items()]
        self._firsts = lru_cache(maxsize=256)(self._firsts_without)

    def fitting(self, fields: dict[str, str]) -> list[tuple[int, Rule]]:
        """The first rule that fits in each file, with the place of that file."""
        failed = map(getitem, self._fields, map(fields.get, self._names))
        return self._firsts(reduce(or_, failed, 0))

    def _firsts_without(self, failed: int) -> list[tuple[int, Rule]]:
        firsts: dict[int, Rule] = {}
        for number, (place, rule) in enumerate(self._rules):
            if not failed >> number & 1:
                firsts.setdefault(place, rule)
        return list(firsts.items())
