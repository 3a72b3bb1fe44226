"""Tells an IPv4 address from a version number of four parts, by the text around it."""

import re

_PORT = re.compile(r"[:#][0-9]| port\b")
# tcpdump and BSD's netstat put the port after a dot, where others have a version's fifth part.
_DOTS_BEFORE_PORTS = re.compile(r" > |\A(?:tcp|udp)")
_LABEL = re.compile(
    r"(?:version|(?<![a-z])(?:ver|v|rv|build|release|firmware))\.?[ :='(\[]*\Z|[\w ][=~]= ?\Z",
    re.IGNORECASE,
)
# Chrome/120.0.0.0 and libfoo-1.2.3.4, but not the end of a path or of a host's name.
_PRODUCT = re.compile(r"(?<![\w./-])[A-Za-z][\w-]*+/\Z|[A-Za-z0-9][_-]\Z")
_NO_PRODUCT = re.compile(
    r"(?:DIRECT|PARENT|_DST|_HIT|(?<![A-Za-z])(?i:ip|addr|src|dst|host|client|from|to|tcp|udp"
    r"|ban|block|deny|inside|outside))[/_-]\Z|[0-9]\.[0-9]++-\Z"
)
_SUFFIX = re.compile(r"[+~_-](?![0-9]++\.[0-9]++\.[0-9]++\.[0-9])[A-Za-z0-9]")
_FOLDER = re.compile(r"/[A-Za-z]")


def is_version(before: str, after: str, line: str) -> bool:
    """`before` and `after` are a few dozen characters on each side of the four numbers."""
    if after.startswith(".") and after[1:2].isalnum():
        return not _DOTS_BEFORE_PORTS.search(line)
    if _PORT.match(after) or before.endswith("//"):
        return False
    if _SUFFIX.match(after) or _LABEL.search(before[-16:]):
        return True
    if not before.endswith(("/", "_", "-")) or _NO_PRODUCT.search(before):
        return False
    return bool(_PRODUCT.search(before) or _FOLDER.match(after))
