"""Refuses files of detection logic, whose values are not indicators one by one.

A condition may be negated, or hold only together with others, and a rule cites its sources.
"""

import re
from collections.abc import Iterator

from vedette_intel.intake.imports.entry import Unsupported

_RULE = re.compile(
    r"(?:alert|block|drop|log|pass|reject\w*|sdrop)\s++[\w-]++\s*+"
    r"(?:\(|[^()]{1,5000}?\s(?:->|<>|=>)\s)"
)
_OPTION = re.compile(r"[\w.]++(?::.*)?;\s*+[\\)]?\Z|[()]\Z|(?:ip|port)?var\s")
_REFERENCE = re.compile(r"\breference:\s*+\w++\s*+,[^;\"]*+;")
_XML_ROOT = re.compile(r"\s*+(?:(?:<\?.*?\?>|<!--.*?-->)\s*+)*+<(?:[\w-]++:)?(\w++)", re.DOTALL)
_XML_KINDS = {
    "ioc": "OpenIOC",
    "openioc": "OpenIOC",
    "stix_package": "STIX 1",
    "observables": "STIX 1 (CybOX)",
}


def refuse(head: list[str]) -> None:
    root = _XML_ROOT.match("\n".join(head))
    if root and (kind := _XML_KINDS.get(root[1].lower())):
        raise Unsupported(
            f"the file is {kind} XML, which is not read. Export it as STIX 2, MISP JSON or CSV"
        )
    data = [line for line in map(str.strip, head) if line and not line.startswith("#")]
    if rules := sum(1 for line in data if _RULE.match(line)):
        continued = sum(1 for line in data if _OPTION.match(line))
        if 2 * (rules + continued) > len(data):
            raise Unsupported(
                "the file holds Snort or Suricata rules, which are not read. Import the "
                "publisher's list of indicators instead"
            )


def without_references(lines: Iterator[str]) -> Iterator[str]:
    """For a report or a table that quotes rules."""
    return (_REFERENCE.sub("", line) if "reference:" in line else line for line in lines)
