"""Tells a line of a server's log by how it begins."""

import re

WEB, _ERRORS = "a web server's access log", "a web server's error log"
SYSTEM, OTHER = "a system log", "a server's log"

_DAY = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}"
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}\S*+"
METHOD = r"(?:GET|POST|HEAD|PUT|DELETE|OPTIONS|PATCH|CONNECT)"
LEVEL = r"(?i:trace|debug|info|notice|warn|warning|error|fatal)"
_START = 10_000  # characters that are looked at; a line may be a whole document
# How each kind of line begins. A remark after `#` in a list may quote one, and is not looked at.
_LINES = {
    WEB: re.compile(
        rf"(?:[^\s#;]++ ){{1,6}}\[[0-9]{{2}}/\w{{3}}/[0-9]{{4}}:[0-9:]{{8}}"  # the common format
        rf'|(?:[^\s#;{{]++ ){{1,16}}"{METHOD} \S++ HTTP/'  # load balancers, and own formats
        rf"|{_DAY}\s{_CLOCK}\s(?:\S++\s){{1,4}}{METHOD}\s"  # IIS and CloudFront
        r"|[0-9]{10}\.[0-9]{3} ++[0-9]++ \S++ \w++/[0-9]{3} "  # Squid
    ),
    _ERRORS: re.compile(
        rf"\[\w{{3}} \w{{3}} [ 0-9]{{2}} {_CLOCK} [0-9]{{4}}\] \[|{_DAY} {_CLOCK} \[\w++\] [0-9]++#"
    ),
    SYSTEM: re.compile(
        rf"(?:<[0-9]++>)?(?:\w{{3}} [ 0-9]?[0-9] |{_DAY}T){_CLOCK} (?:\S++ ){{1,2}}"
        r"[a-zA-Z][\w./-]*+(?:\[[0-9]++\])?: |<[0-9]++>1 "
    ),
    OTHER: re.compile(
        rf"\[?{_DAY}[ T]{_CLOCK} ++(?:\S++ ++){{0,2}}\[?{LEVEL}[\]: ]"
        rf"|{_DAY} {_CLOCK} \w{{6}}-\w{{6,11}}-\w{{2,4}} "  # Exim
    ),
}


def kind(line: str) -> str | None:
    return next((kind for kind, start in _LINES.items() if start.match(line, 0, _START)), None)
