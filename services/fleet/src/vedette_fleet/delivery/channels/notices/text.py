"""Makes a value fit for a sentence. Attackers write much of it, so it must stay plain text."""

import re

from vedette_schema import ip
from vedette_schema.wire import Timestamp

_LONGEST = 200
# Mail programs and Slack make a link of a bare domain name too.
_DOMAINS_DOT = re.compile(r"(?<=\w)\.(?=[^\W\d_]{2})")


def plain(text: str) -> str:
    """Short and on one line, with controls and direction marks spelled out and URLs broken."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:_LONGEST])
    cut = len(text) > _LONGEST or len(shown) > _LONGEST
    return shown[:_LONGEST].replace("://", "[:]//") + ("…" if cut else "")


def defanged(text: str) -> str:
    """For what may be an attacker's domain, which nobody should be able to click."""
    return text if ip.normalise(text) == text else _DOMAINS_DOT.sub("[.]", plain(text))


def words(name: str) -> str:
    return plain(name).replace("_", " ")


def sentence(text: str) -> str:
    return plain(text.strip()).removesuffix(".") + "."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def moment(at: Timestamp) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S} UTC"
