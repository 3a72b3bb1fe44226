"""What a heading or a remark says of the values near it, when they are not to be listed."""

import re
from typing import Literal

from vedette_schema.indicators import Indicator

Caveat = Literal["harmless", "victims", "files", "fingerprints"]

_THINGS = (
    r"(?: (?:ips?|address(?:es)?|hosts?|systems?|machines?|servers?|devices?|domains?|urls?"
    r"|networks?|ranges?|(?:web)?sites?|services?|files?|hash(?:es)?|e-?mails?|organi[sz]ations?))"
)
_INNOCENT = r"benign|legitimate|harmless|not malicious|non-malicious|false[ _-]positives?"
_INNOCENT += r"|known[ _-]good|(?:allow|white)[ -]?list(?:ed)?"
_SPARE = r"(?:do not|don't|never) block"
_VICTIM = r"victims?(?:['\u2019]s?)?"
_OPENING = r"[\W\d]*+(?:(?:list of|the|known|confirmed|other) )*+"
_CLOSING = r"(?: ?\([^()]*+\))?\W*+"
# Whole headings only, as the notes above a feed speak of false positives and victims too.
_HEADINGS: dict[Caveat, re.Pattern[str]] = {
    "harmless": re.compile(
        rf"{_OPENING}(?:{_INNOCENT}|{_SPARE}(?: these)?){_THINGS}*{_CLOSING}"
        rf"|.*[(,:-] ?{_SPARE}\W*+|.*\({_SPARE}\).*"
    ),
    "victims": re.compile(
        rf"{_OPENING}(?:{_VICTIM}|(?:affected|impacted|targeted|our|our own){_THINGS}){_THINGS}*"
        rf"{_CLOSING}|.*\bfollowing {_VICTIM}\b.*:"
    ),
    "files": re.compile(
        r"\W*+(?:\w+ )?(?:file ?names?|files|attachments?|scripts|archives)"
        rf"(?: (?:dropped|written|created|names?))?{_CLOSING}"
    ),
    "fingerprints": re.compile(
        r"(?!.*\b(?:files?|samples?|iocs?|indicators?|malware hashes|and)\b).*\b(?:ja[34]s?|jarm"
        r"|hassh|imphash(?:es)?|thumbprints?|(?:tls|ssl)(?: \w+)? (?:fingerprint|certificate)s?"
        r"|certificate (?:fingerprints?|hash(?:es)?))\b.*"
    ),
}
_MAX_HEADING = 160
_VERDICT = re.compile(
    rf"[\W_]*+(?:(?:likely|known) )?(?:(?:{_INNOCENT})(?![\w-]|\.\w| looking)"
    rf"|{_VICTIM}{_THINGS}*\s*+(?:[,;()|]|\Z))|.*(?:\b{_SPARE}\b|\((?:{_INNOCENT})\))",
    re.IGNORECASE,
)
_INTRODUCTION = re.compile(
    rf"\b(?:{_VICTIM}{_THINGS}*(?: at)?|(?:{_INNOCENT}){_THINGS}*|{_SPARE})[\s:=(*`\"']*+\Z",
    re.IGNORECASE,
)
# Top-level domains that are more often the ends of file names.
EXTENSIONS = frozenset({"zip", "mov", "py", "sh", "so", "md", "ps", "cab", "one", "java"})

HARMLESS = "is called harmless, or a victim"
FINGERPRINT = "is a JA3, certificate or other fingerprint, not the hash of a file"


def of_heading(text: str) -> Caveat | None:
    if len(text) > _MAX_HEADING:
        return None
    text = " ".join(text.lower().split())
    return next((caveat for caveat, form in _HEADINGS.items() if form.fullmatch(text)), None)


def doubt(indicator: Indicator, caveat: str | None) -> str | None:
    """Why a value under such a heading is not to be listed."""
    match caveat, indicator.type:
        case "harmless", _:
            return "is under a heading that calls it harmless"
        case "victims", "ip" | "domain" | "url" | "email":
            return "is under a heading about victims"
        case "files", "domain" if indicator.value.rpartition(".")[2] in EXTENSIONS:
            return "may be a file name"
        case "fingerprints", "hash":
            return FINGERPRINT
    return None


def clears(remark: str) -> bool:
    """Whether the words after a value, or in a cell beside it, call it harmless or a victim."""
    return _VERDICT.match(remark, 0, _MAX_HEADING) is not None


def clears_next(words: str) -> bool:
    """The same for the words that lead up to a value."""
    return _INTRODUCTION.search(words) is not None
