"""Recognises a server's log. Most addresses in one are ordinary visitors, so it is refused."""

import re
from collections import Counter
from collections.abc import Iterable

from vedette_intel.intake.imports.entry import NotReadable
from vedette_intel.intake.imports.files import log_lines, tables
from vedette_intel.intake.imports.files.log_lines import LEVEL, METHOD, OTHER, SYSTEM, WEB
from vedette_schema.refang import is_defanged
from vedette_schema.wire import Object

_HONEYPOT = "a Cowrie honeypot's log"
_ADVICE = {_HONEYPOT: "Send it with `vedette trap cowrie`"}
_USUAL_ADVICE = (
    "Most addresses in a log are innocent. Import a list of only the hostile ones, or let "
    "`vedette-agent`, fail2ban or CrowdSec find the attacks in it"
)

# A record is a log's if it has a field of each pattern in one of these rows.
_FIELDS = [
    (_HONEYPOT, "eventid", "session", "srcip"),
    (
        WEB,
        r"(?:http|cs|client)?(?:request)?method|(?:http)?request|verb|(?:http|cs)?useragent",
        r"(?:http|sc|edge|downstream)?(?:response)?status(?:code)?|response(?:code)?"
        r"|(?:request)?(?:uri|path)|csuristem",
    ),
    (SYSTEM, "realtimetimestamp|syslogidentifier|syslogtag|facility|program|pid", "message|msg"),
    (OTHER, "(?:log)?level(?:name)?|logger|stream", "message|msg|log"),
    (OTHER, "ecs|ecsversion|flowid|idorigh", "timestamp|ts"),  # Elastic, Suricata and Zeek
]
# Lists of threats have fields of these names too, with other values.
_VALUES = {"method": METHOD, "request": METHOD, "level": LEVEL}
# These fields give a verdict, so a record with one is threat data even if it quotes a request.
_VERDICT = re.compile(r"indicator|^iocs?|threat|malware|confidence|verdict|(?:first|last)seen")


def refuse_lines(head: list[str]) -> None:
    """Refuse a file of mostly log lines, unless it also names indicators, as a report does."""
    lines = [line for line in map(str.strip, head) if line and not tables.is_comment(line)]
    kinds = [log_lines.kind(line) for line in lines]
    if (found := _usual(kinds)) and not any(
        _names_indicator(line) for line, kind in zip(lines, kinds, strict=True) if not kind
    ):
        raise _refusal(found)


def refuse_records(records: Iterable[Object]) -> None:
    if found := _usual([_kind_of_record(record) for record in records]):
        raise _refusal(found)


def _names_indicator(line: str) -> bool:
    words = line.split(maxsplit=3)
    return is_defanged(line) or (len(words) <= 3 and any(map(tables.holds, words)))


def _kind_of_record(record: Object) -> str | None:
    keyed = ((tables.key(name), value) for name, value in record.items())
    names = [
        name
        for name, value in keyed
        if name not in _VALUES or isinstance(value, dict) or re.match(_VALUES[name], str(value))
    ]
    if any(map(_VERDICT.search, names)):
        return None
    for kind, *patterns in _FIELDS:
        if all(any(re.fullmatch(pattern, name) for name in names) for pattern in patterns):
            return kind
    return None


def _usual(kinds: list[str | None]) -> str | None:
    """The commonest kind, if most have one."""
    found = Counter(filter(None, kinds))
    return found.most_common(1)[0][0] if 2 * found.total() > len(kinds) else None


def _refusal(kind: str) -> NotReadable:
    advice = _ADVICE.get(kind, _USUAL_ADVICE)
    return NotReadable(f"the file looks like {kind}, not a list of indicators. {advice}")
