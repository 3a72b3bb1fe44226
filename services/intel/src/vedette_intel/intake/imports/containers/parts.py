"""What a container is taken apart into."""

import io
import re
from typing import IO, Literal, NamedTuple

from vedette_schema.intel import ImportFormat

NO_THREATS = "by its name, it lists no threats"

# The names of files, sheets and headings whose values are not threats.
_ASIDE = re.compile(
    r"(?<![a-z])(?:read ?me|licen[cs]es?|copying|disclaimer|terms|change ?log|(?:allow|white|safe)"
    r" ?list(?:s|ed)?|benign|legitimate|not malicious|false positives?|victims?|references"
    r"|exclusions?|excluded|removed|checksums?|(?:md5|sha[0-9]+)sums)(?![a-z])"
    r"|\A(?:about|authors?|contacts?|cover|credits|info|instructions|legend|manifest|metadata|notes"
    r"|notice|sources)\Z"
)


class Part(NamedTuple):
    """`data` is read for indicators, and an `aside` only for TLP markings."""

    role: Literal["data", "aside", "warning"]
    name: str
    content: IO[bytes]
    size: int
    format: ImportFormat | None = None  # where the container tells it


def of_text(name: str, text: str, format: ImportFormat | None = None) -> Part:
    # The byte-order mark settles the encoding.
    content = text.encode("utf-8-sig", "replace")
    return Part("data", name, io.BytesIO(content), len(content), format)


def aside(text: str) -> Part:
    # Layout may have put the level on a line of its own.
    text = re.sub(r"(?i)(tlp:?)\s++(?=clear|white|green|amber|red)", r"\1 ", text)
    text = re.sub(r"(?i)(?<=amber)\s*+\+\s*+(?=strict)", "+", text)
    return of_text("", re.sub(r"[\x00-\x08\x0e-\x19]", " ", text))._replace(role="aside")


def warning(text: str) -> Part:
    return of_text("", text)._replace(role="warning")


def left_out(name: str, why: str) -> Part:
    return warning(f"{name} was left out: {why}.")


def is_aside(name: str) -> bool:
    return bool(_ASIDE.search(" ".join(re.findall(r"[a-z0-9]+", name[:200].lower()))))


def shown(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name[-100:])
