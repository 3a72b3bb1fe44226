"""What a container is taken apart into."""

import io
import re
from collections.abc import Iterable
from typing import IO, Literal, NamedTuple

from vedette_intel.intake.imports.files import remarks
from vedette_schema.intel import ImportFormat

NO_THREATS = "by its name, it lists no threats"


class Part(NamedTuple):
    """`data` is read for indicators, and an `aside` only for TLP markings.

    A `fault` is a warning that a file in an archive cannot be read, and a `page` tells that one is
    HTML. A feed may have neither.
    """

    role: Literal["data", "aside", "warning", "fault", "page"]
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


def is_aside(name: str, *, is_alone: bool = False) -> bool:
    """A lone README is the report, but a lone allowlist is still an allowlist."""
    return remarks.is_innocent(name) or (not is_alone and remarks.is_paperwork(name))


def names(given: Iterable[str]) -> Part:
    # With its dots, a name would pass for a domain, which marks nothing.
    return aside(re.sub(r"[./]", " ", "\n".join(given)))


def shown(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name[-100:])
