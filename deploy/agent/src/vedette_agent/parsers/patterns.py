"""Regular expressions on RE2, whose time grows only with the length of the line."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import re2

_REFERENCE = re.compile(r"\{\{(\w+)\}\}")
_SHARED = {"address": r"(?P<address>[0-9A-Fa-f:.]{2,45})(?:%[\w.-]{1,15})?"}
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.max_mem = 1 << 20


class Pattern:
    """It works on bytes, for which the library is twice as fast. A bad one raises `ValueError`."""

    def __init__(self, source: str, defined: Mapping[str, str]) -> None:
        if "<HOST>" in source:
            raise ValueError("write {{address}} for fail2ban's <HOST>")
        self.expanded = _expand(source, {**_SHARED, **defined}).encode()
        try:
            self._compiled = re2.compile(self.expanded, _OPTIONS)
        except re2.error as error:
            cause = error.args[0]
            cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
            raise ValueError(f"RE2 refuses the pattern '{source}': {cause}") from None
        self._groups = {
            name.decode(): number - 1 for name, number in self._compiled.groupindex.items()
        }

    def is_in(self, text: str) -> bool:
        return self._compiled.search(text.encode()) is not None

    def fields(self, text: str) -> dict[str, str] | None:
        """The named groups that took part, if the pattern matches the whole text."""
        if (found := self._compiled.fullmatch(text.encode())) is None:
            return None
        values = found.groups()
        return {
            name: values[place].decode(errors="replace")
            for name, place in self._groups.items()
            if values[place] is not None
        }


class PatternSet:
    """Tries several patterns in one pass: on the `whole` text, or else anywhere in it."""

    def __init__(self, patterns: Sequence[Pattern], *, whole: bool) -> None:
        self._patterns, self._whole = patterns, whole
        self._set = None
        together = (re2.Set.FullMatchSet if whole else re2.Set.SearchSet)(_OPTIONS)
        with suppress(re2.error):  # they are too large together
            for each in patterns:
                together.Add(each.expanded)
            # A set that runs out of memory says that nothing matches. This last one always does.
            together.Add(rb"\C*" if whole else b"^")
            together.Compile()
            self._set = together

    def matching(self, text: str) -> list[int]:
        """The places of those that match, in any order."""
        places: list[int] | None = self._set.Match(text.encode()) if self._set else None
        if places:
            places.remove(len(self._patterns))
            return places
        return [
            place
            for place, each in enumerate(self._patterns)
            if (each.fields(text) is not None if self._whole else each.is_in(text))
        ]


def _expand(source: str, defined: Mapping[str, str]) -> str:
    def replacement(found: re.Match[str]) -> str:
        if found[1] not in defined:
            raise ValueError(f"{found[0]} is not defined, or refers to itself")
        others = {name: text for name, text in defined.items() if name != found[1]}
        return f"(?:{_expand(defined[found[1]], others)})"

    return _REFERENCE.sub(replacement, source)
