"""Tells an IPv4 address from a version number of four parts, by the text around it.

A missed address is worse than a false one, so only a plain sign makes a version.
"""

import re

_PORT = re.compile(r"[:#][0-9]| port\b")
_BEFORE = re.compile(
    r"(?i:version|(?<![a-z])(?:ver|rv|firmware))\.?[ :='(\[]*\Z"
    r"|(?:Chrome|Chromium|CriOS|Edg|EdgA|EdgiOS|OPR|Opera|Vivaldi|Firefox|Safari|Browser|Version)/\Z"
    r"|(?<![\w.-])lib[\w+-]+[_-]\Z"
)
_PINNED = re.compile(r"\w[=~]=\Z")
_ADDRESS_FIELD = re.compile(r"(?:ip|addr|address|src|dst|source|dest|host|client|peer)..\Z", re.I)
_AFTER = re.compile(
    r"\.[0-9](?![0-9])"  # a longer fifth part is a port, as tcpdump and BSD's netstat write it
    r"|[+~-][0-9.]*+(?:ubuntu|deb|el|fc|rc)[0-9]"
    r"|[+~-](?:dfsg|alpha|beta|SNAPSHOT)(?![A-Za-z])"
)
_CODE_FILE = re.compile(r"/[\w./-]+\.(?:js|css|dll|jar)\b")


def is_version(before: str, after: str) -> bool:
    """`before` and `after` are a few dozen characters on each side of the four numbers."""
    if _PORT.match(after) or before.endswith("//"):
        return False
    return bool(
        _BEFORE.search(before)
        or _AFTER.match(after)
        or (_PINNED.search(before) and not _ADDRESS_FIELD.search(before))
        or (before.endswith("/") and _CODE_FILE.match(after))
    )
