"""Finds the listed values in lines of text. No I/O.

A log repeats itself. So a block is cut at its quotes into fields, such as a user agent, and only
the distinct fields into words. A word found clean is remembered, and only the lines that hold a
matching word are looked at again.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from vedette_client.scanning.versions import is_version
from vedette_client.scanning.watchlist import Match, Watchlist
from vedette_schema import ip
from vedette_schema.indicators import MAX_BYTES, IndicatorType, InvalidIndicator, canonical
from vedette_schema.refang import refang

_REMEMBERED_WORDS = 50_000
_CONTEXT = 40
_MOST_SEARCHES = 40  # beyond this, going through every line once is quicker
_SEPARATORS = "<>|`"

# Escapes, defanging and IPv6, which hide a value from the quick test of a word's names.
# Each starts with a fixed character, for which a search is many times quicker than for a choice.
_NEEDS_CARE = [
    re.compile(sign)
    for sign in (
        *(r"\\", r"\x1b", r"#0", r":(?::|\w++:\w++:\w++:\w++:)"),
        *(r"\((?:0\)|\.|[dD][oO][tT])", r"\[(?:\.|[dD][oO][tT])", r"\{(?:\.|[dD][oO][tT])"),
    )
]
_ONLY_NAMES = bytes(c if re.match(rb"[\w.\n-]", bytes([c])) else 32 for c in range(256))
_MAY_BE_A_HOST = re.compile(r"\.(?:[0-9]++\.|[A-Za-z])")
_TWO_NUMBERS = re.compile(r"\.[0-9]++\.[0-9]")
# Colours, and control characters as JSON, C and syslog spell them.
_CONTROLS = re.compile(
    r"(?:\x1b|\\u001[bB]|\\x1[bB]|#033)\[[0-9;]*+[A-Za-z]|\\[nrt]|\\x[0-9a-fA-F]{2}|#01[125]"
)
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_DEFANGED = re.compile(r"[\[({](?:\.|dot|:|://)[\])}]|hxxp", re.IGNORECASE)
_COUNTED_LABEL = re.compile(r"\([0-9]{1,2}\)")  # Windows DNS: (3)www(7)example(3)com(0)

_IPV6 = r"(?:[0-9a-fA-F]{0,4}+:){2,8}+[0-9a-fA-F.]*+(?!\w)"
_TOKEN = re.compile(rf"(?<!\w)({_IPV6})|(?<![\w-])[\w-]++(?:\.[\w-]++)++")
_IPV4 = re.compile(
    r"(?<![0-9A-Za-z.])([0-9]{1,3}(?:\.[0-9]{1,3}){3})"
    r"(?:\.(?:[0-9]{1,5}|https?|ssh|domain|smtp|telnet|ntp))?(?![0-9A-Za-z]|\.\w)"
)
_HASH = re.compile(r"(?<![0-9A-Za-z])[0-9a-fA-F]{32,128}+(?![0-9A-Za-z])")
_ASCII_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}+\.)++[a-z][a-z0-9-]{0,62}")
_SCHEME = re.compile(r"[A-Za-z]{2,10}://(?:[^/@]*+@)?\[?\Z")
_PATH = re.compile(r"\]?(?::[0-9]{1,5})?/")
_URL_END = re.compile(r"[,;')\]\\&]")
_MAILBOX = re.compile(r"[\w.+-]++@\Z")
_FILE_ENDINGS = (".zip", ".mov", ".sh", ".py", ".pl", ".md", ".so", ".rs", ".ps", ".cab", ".app")


class Hit(NamedTuple):
    number: int  # of the line within its block, from 0
    line: str
    matches: list[Match]


class _Found(NamedTuple):
    match: Match
    around: tuple[str, str] | None = None  # the rest of the word, if it could be a version number


class Matcher:
    def __init__(self, watchlist: Watchlist) -> None:
        self._listed = watchlist
        self._found_in = lru_cache(_REMEMBERED_WORDS)(self._examine)
        self._matters = lru_cache(_REMEMBERED_WORDS)(self._test_name)
        self._clean: set[str] = set()

    def hits(self, block: str) -> Iterator[Hit]:
        """The lines of a block that hold a listed value."""
        spaced = block.replace('\\"', '"') if "\\" in block else block
        for separator in _SEPARATORS:
            spaced = spaced.replace(separator, " ")
        fields = set(spaced.replace("\n", '"').split('"'))
        if not (found := self._matching(set(" ".join(fields).split()))):
            return
        lines, matching = block.split("\n"), set(found)
        for number, plain in _lines_with(spaced, matching):
            words = plain.replace('"', " ").split()
            if not matching.isdisjoint(words) and (kept := _matches(words, found)):
                yield Hit(number, lines[number], kept)

    def _matching(self, words: set[str]) -> dict[str, list[_Found]]:
        if len(self._clean) > _REMEMBERED_WORDS:
            self._clean.clear()
        new = words - self._clean
        suspects = self._suspects(list(new)) if new else ()
        found = {word: within for word in suspects if (within := self._found_in(word))}
        self._clean |= new.difference(found)
        return found

    def _suspects(self, words: list[str]) -> set[str]:
        """The words that may match. Splitting all at once is far quicker than examining each."""
        joined = "\n".join([_both_spellings(word) if "%" in word else word for word in words])
        text = joined.encode(errors="replace").translate(_ONLY_NAMES).decode()
        every = set(text.split())
        names = set(filter(self._matters, filter(_MAY_BE_A_HOST.search, every)))
        long = (name for name in every if len(name) >= 32)
        names.update(name for name in long if any(e in self._listed for e in _hashes(name)))
        suspects = {
            words[number]
            for number, its_names in _lines_with(text, names)
            if not names.isdisjoint(its_names.split())
        }
        for sign in _NEEDS_CARE:
            places = (each.start() for each in sign.finditer(joined))
            suspects.update(words[number] for number in _line_numbers(joined, places))
        if not joined.isascii():
            pairs = zip(words, joined.split("\n"), strict=True)
            suspects.update(word for word, spelled in pairs if not spelled.isascii())
        return suspects

    def _test_name(self, name: str) -> bool:
        """Whether it holds a host that is listed, covered or has listed URLs."""
        listed = self._listed
        if ip.IPV4.fullmatch(name):
            return bool(listed.address_entry(name)) or listed.has_urls_on(name)
        if not _TWO_NUMBERS.search(name) and ".." not in name:
            ending = name.rstrip("._-").rpartition(".")[2].lower()
            if not listed.has_names_under(ending):  # most are files, such as logo.png
                return False
        return any(
            listed.entry(k, host) or listed.has_urls_on(host) for k, host, *_ in _hosts(name)
        )

    def _examine(self, word: str) -> list[_Found]:
        if ip.IPV4.fullmatch(word):
            entry = self._listed.address_entry(word)
            return [_Found(self._listed.match("ip", word, entry), ("", ""))] if entry else []
        word = _unescaped(word)
        found = list(self._in_text(word))
        if "%" in word:
            # A link in a query is encoded, but the URL around it is listed as it is written.
            entries = {each.match.listed_as for each in found}
            inner = self._in_text(unquote(word), only_after=word.index("%"))
            found += [each for each in inner if each.match.listed_as not in entries]
        return found

    def _in_text(self, text: str, only_after: int = 0) -> Iterator[_Found]:
        for kind, host, start, end in _hosts(text):
            # After a percent sign, 2Fevil.example is no name.
            if end >= only_after and text[start - 1 : start] != "%":
                yield from self._at_host(kind, host, text, start, end)
        for digest in _hashes(text):
            if digest in self._listed:
                yield _Found(self._listed.match("hash", digest, digest))

    def _at_host(
        self, kind: IndicatorType, host: str, text: str, start: int, end: int
    ) -> Iterator[_Found]:
        """The URL around a host if that is listed, or else the host if it is listed or covered."""
        listed = self._listed
        entry = listed.entry(kind, host)
        if not entry and not listed.has_urls_on(host):
            return
        before, after = text[max(start - 200, 0) : start], text[end : end + MAX_BYTES]
        urls = list(_urls(before, text[start:end], after))
        if url := next((each for each in urls if each in listed), None):
            yield _Found(listed.match("url", url, url))
            return
        mailbox = _MAILBOX.search(before) if before.endswith("@") else None
        wholes = [*urls, mailbox[0].lower() + host] if mailbox else urls
        if not entry or any(map(listed.excepts, wholes)) or _is_file(before, host):
            return
        is_quad = kind == "ip" and ":" not in text[start:end]
        around = (before[-_CONTEXT:], after[:_CONTEXT]) if is_quad else None
        yield _Found(listed.match(kind, host, entry), around)


def _both_spellings(word: str) -> str:
    return f"{word} {unquote(word)}".replace("\n", " ")


def _lines_with(text: str, parts: set[str]) -> Iterable[tuple[int, str]]:
    """Numbered lines, among which are all that hold one of the parts."""
    if not parts:
        return []
    lines = text.split("\n")
    if len(parts) > _MOST_SEARCHES:
        return enumerate(lines)
    places = sorted(place for part in parts for place in _places(text, part))
    return [(number, lines[number]) for number in dict.fromkeys(_line_numbers(text, places))]


def _places(text: str, part: str) -> Iterator[int]:
    place = text.find(part)
    while place >= 0:
        yield place
        place = text.find(part, place + len(part))


def _line_numbers(text: str, places: Iterable[int]) -> Iterator[int]:
    """The line of each place. The places come in order."""
    number = last = 0
    for place in places:
        number, last = number + text.count("\n", last, place), place
        yield number


def _matches(words: list[str], found: dict[str, list[_Found]]) -> list[Match]:
    matches = {}
    for place in [place for place, word in enumerate(words) if word in found]:
        for match, around in found[words[place]]:
            if around:
                before = " ".join([*words[max(place - 2, 0) : place], around[0]])
                after = " ".join([around[1], *words[place + 1 : place + 2]])
                if is_version(before[-_CONTEXT:], after):
                    continue
            matches[match.value] = match
    return list(matches.values())


def _unescaped(word: str) -> str:
    if "\\" in word or "\x1b" in word or "#0" in word:
        word = _CONTROLS.sub(" ", word).replace("\\/", "/")
        word = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), word)
    if "(0)" in word:
        word = _COUNTED_LABEL.sub(".", word)
    if _DEFANGED.search(word):
        word = refang(word).replace("hxxp", "http")
    return word


def _hosts(text: str) -> Iterator[tuple[IndicatorType, str, int, int]]:
    """Each address and domain, with its start and end."""
    for token in _TOKEN.finditer(text):
        if token[1]:
            if address := _ipv6(token[1]):
                yield "ip", address, *token.span()
                continue
        elif domain := _domain(token[0]):
            yield "domain", domain, *token.span()
        for quad in _IPV4.finditer(text, *token.span()):
            if address := ip.normalise(quad[1]):
                yield "ip", address, *quad.span(1)


def _hashes(text: str) -> list[str]:
    return _HASH.findall(text.lower()) if len(text) >= 32 else []


def _ipv6(text: str) -> str | None:
    """Logs put a colon, a full stop or a port straight after an address."""
    return (
        ip.normalise(text)
        or ip.normalise(text.rstrip(".:"))
        or ip.normalise(re.sub(r"[.:][0-9]{1,5}[.:]?\Z", "", text))
    )


def _domain(text: str) -> str | None:
    if text.isascii():
        name = text.lower().rstrip("-_")
        return name if len(name) <= 253 and _ASCII_DOMAIN.fullmatch(name) else None
    try:
        return canonical("domain", text).value
    except InvalidIndicator:
        return None


def _is_file(before: str, name: str) -> bool:
    """Whether a name is the end of a path, such as /files/invoice.zip."""
    in_path = before.endswith(("/", "\\")) and not before.endswith("//")
    return in_path and name.endswith(_FILE_ENDINGS)


def _urls(before: str, host: str, after: str) -> Iterator[str]:
    """The canonical URLs that may be meant, since the text does not say where one ends."""
    if scheme := _SCHEME.search(before):
        starts = [scheme[0]]
    elif _PATH.match(after):
        starts = ["http://", "https://"]
    else:
        return
    rest = after.partition(" ")[0]
    cuts = [
        rest[: mark.start()] for mark, _ in zip(_URL_END.finditer(rest), range(4), strict=False)
    ]
    # After an ampersand a query goes on, and so names another page.
    cuts = [cut for cut in cuts if rest[len(cut)] != "&" or "?" not in cut]
    for ending in dict.fromkeys([rest, rest.rstrip(".,;:!')]}"), *reversed(cuts)]):
        for start in starts:
            try:
                yield canonical("url", start + host + ending).value
            except InvalidIndicator:
                continue
