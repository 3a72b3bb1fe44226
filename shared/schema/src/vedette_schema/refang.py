"""Undoes what reports, spreadsheets and web pages do to an indicator."""

import re

_BLANKS = (
    " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
    # Typographic spaces, zero-width characters and direction marks.
    + "".join(map(chr, [*range(0x2000, 0x2010), *range(0x202A, 0x202F)]))
)
_QUOTES = {'""', "''", "``", "<>", "\u201c\u201d", "\u2018\u2019"}

_SQUARE_MARKER = re.compile(r" ?\\?\[ ?(\.|dot|://|:|//?|@) ?\\?\] ?", re.IGNORECASE | re.ASCII)
_HOST_MARKER = re.compile(r" ?[(\[{](\.|dot|@|at)[)\]}] ?", re.IGNORECASE | re.ASCII)
_WORDS = {"dot": ".", "at": "@"}

_PARTS = re.compile(r"([A-Za-z]+://)?([^/\\?#]*)(.*)", re.DOTALL)
_SCHEME = r"(?:h(?:xx|xt|tx|\*\*|__|\[(?:tt|xx)\])p(s|\[s\])?|http(\[s\])|(fxp))"
_FALSE_SCHEME = re.compile(rf"{_SCHEME}://", re.IGNORECASE | re.ASCII)
# Never under a working scheme, where a browser takes the backslash for the end of the host.
_ESCAPED_HOST = re.compile(rf"(?:{_SCHEME}://)?[\w.@-]++\\\.\w", re.IGNORECASE | re.ASCII)
MARKER = r"[\[({] ?(?:\.|dot|@|at|:|://) ?[\])}]"
_DEFANGED = re.compile(rf"{MARKER}|\b{_SCHEME}:", re.IGNORECASE)


def is_defanged(text: str) -> bool:
    """Whether someone plainly defanged it. An escaped dot may be from a path or a pattern."""
    return _DEFANGED.search(text) is not None


def refang(text: str) -> str:
    """The text without the blanks and quotes around it, and with defanging markers undone."""
    text = text.strip(_BLANKS)
    if text[:1] + text[-1:] in _QUOTES:
        text = text[1:-1].strip(_BLANKS)
    if "[" in text:
        text = _SQUARE_MARKER.sub(_unmark, text)
    if "\\" in text and _ESCAPED_HOST.match(text):
        text = text.replace("\\.", ".")
    if false := _FALSE_SCHEME.match(text):
        real = "ftp" if false[3] else "https" if false[1] or false[2] else "http"
        text = f"{real}://{text[false.end() :]}"
    # The other markers occur in real paths and queries, so they count only before those.
    scheme, host, rest = _PARTS.findall(text)[0]
    return f"{scheme}{_HOST_MARKER.sub(_unmark, host)}{rest}"


def _unmark(marker: re.Match[str]) -> str:
    return _WORDS.get(marker[1].lower(), marker[1])
