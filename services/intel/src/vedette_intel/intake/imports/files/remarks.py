"""What a heading or a remark says of the values near it, when they are not to be listed."""

import re
from typing import Literal

from vedette_schema.indicators import Indicator

Caveat = Literal["harmless", "victims", "files", "fingerprints"]

_THINGS = (
    r"(?: (?:ips?|address(?:es)?|hosts?|systems?|machines?|servers?|devices?|domains?|urls?"
    r"|assets?"
    r"|networks?|ranges?|(?:web)?sites?|services?|files?|hash(?:es)?|e-?mails?|organi[sz]ations?))"
)
_INNOCENT = r"benign|legitimate|harmless|not malicious|non[ -]malicious|false[ _-]positives?"
_INNOCENT += r"|known[ _-]good|(?:allow|white|safe)[ -]?list(?:s|ed)?"
_SPARE = r"(?:do not|don[' ]?t|never) block"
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
    rf"|(?:safe|{_VICTIM}{_THINGS}*)\s*+(?:[,;()|]|\Z))|.*(?:\b{_SPARE}\b|\((?:{_INNOCENT})\))",
    re.IGNORECASE,
)
_INTRODUCTION = re.compile(
    rf"\b(?:{_VICTIM}{_THINGS}*(?: at)?|(?:{_INNOCENT}){_THINGS}*|{_SPARE}|the victim,)"
    r"[\s:=(*`\"']*+\Z",
    re.IGNORECASE,
)
_INNOCENT_NAME = re.compile(
    rf"(?<![a-z])(?:{_INNOCENT}|{_SPARE}|{_VICTIM}|exclusions?|excluded|removed)(?![a-z])"
)
_PAPERWORK = re.compile(
    r"(?<![a-z])(?:read ?me|licen[cs]es?|copying|disclaimer|terms|change ?log|references"
    r"|checksums?|(?:md5|sha[0-9]+) ?sums)(?![a-z])"
    r"|\A(?:about|authors?|contacts?|cover|credits|info|instructions|legend|manifest|metadata|notes"
    r"|notice|sources)\Z"
)
_HOSTILE = re.compile(
    r"\b(?:c2s?|c&c|iocs?|indicators?|attackers?|(?<!not )(?<!non-)malicious|blocklist)\b",
    re.IGNORECASE,
)
_DEPTH = re.compile(r"(#++|=++)\s++\S")
# Top-level domains that are more often the ends of file names.
EXTENSIONS = frozenset({"zip", "mov", "py", "sh", "so", "md", "ps", "cab", "one", "java"})

HARMLESS = "is called harmless, or a victim"
FINGERPRINT = "is a JA3, certificate or other fingerprint, not the hash of a file"


def of_heading(text: str) -> Caveat | None:
    if len(text) > _MAX_HEADING:
        return None
    text = " ".join(text.lower().split())
    return next((caveat for caveat, form in _HEADINGS.items() if form.fullmatch(text)), None)


def of_name(name: str) -> Caveat | None:
    """The same for the name of a file, sheet, table or column, in which one word is enough."""
    words = _words(name)
    undated = re.sub(r"(?: [0-9]++)++\Z", "", words)
    return "harmless" if _INNOCENT_NAME.search(words) else of_heading(undated)


def is_innocent(name: str) -> bool:
    return of_name(name) in ("harmless", "victims")


def is_paperwork(name: str) -> bool:
    return _PAPERWORK.search(_words(name)) is not None


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_MAX_HEADING])
    return " ".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def names_threats(text: str) -> bool:
    return _HOSTILE.search(text, 0, _MAX_HEADING) is not None


class Outline:
    """Holds the caveat of a Markdown heading until one of the same or a higher level."""

    def __init__(self) -> None:
        self.caveat: Caveat | None = None
        self.heading = ""
        self._depth = 0

    def read(self, line: str) -> None:
        if marks := _DEPTH.match(line):
            if not self.caveat or len(marks[1]) <= self._depth:
                caveat = of_heading(line)
                self.caveat = caveat if caveat in ("harmless", "victims") else None
                self.heading, self._depth = line.lstrip("#= "), len(marks[1])
        elif self.caveat and line.endswith(":") and len(line.split()) <= 3 and names_threats(line):
            self.caveat = None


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
