"""What a record says about its indicator, in forms that are small and safe to store."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_intel.model import context
from vedette_intel.model.metadata import as_list as listed
from vedette_schema.intel import Category
from vedette_schema.wire import SEVERITIES, Object, Severity, Timestamp

__all__ = [
    "Details",
    "commented",
    "flag",
    "is_blank",
    "listed",
    "names",
    "read",
    "relevant",
    "tags",
    "techniques",
]

_MAX_ITEMS = 10
_MAX_TECHNIQUES = 50
_MAX_NAME = 120
_MAX_TEXT = 500

_FIELDS = {
    "category": "category threattype threat classification categories type labels tags",
    "severity": "severity threatlevel risk risklevel",
    "confidence": "confidence",
    "percent": "confidencelevel confidencescore abuseconfidencescore",
    "first": "firstseen firstseenutc firstseenat firstobserved dateadded added validfrom"
    " submissiontime timestamp date created createdat",
    "last": "lastseen lastseenutc lastseenat lastobserved lastonline lastreportedat"
    " lastreported lastseendate datelastseen lastactive lastactivity",
    "modified": "modified modifiedat lastmodified datemodified updated updatedat lastupdated"
    " lastupdate dateupdated timestamp",
    "published": "eventdate reportdate published publishedat datepublished date",
    "until": "validuntil validto expires expiresat expiry expirydate expiration expirationdate"
    " expirationtime",
    "ports": "port ports dstport destport destinationport c2port",
    "malware": "malwareprintable malware malwarefamily malwarefamilies malwarename family"
    " signature",
    "mitreIds": "mitreids mitreid mitre mitreattack technique techniques techniqueid"
    " techniqueids attackid ttp ttps tags",
    "asn": "asn asnumber asnum autonomoussystem autonomoussystemnumber",
    "campaign": "campaign campaigns campaignname",
    "tags": "tags tag labels label keywords attributetag eventtag",
    "aliases": "malware malwarealias malwarealiases",
    "actors": "actor actors threatactor threatactors actorname adversary intrusionset apt",
    "reports": "reporttitle reportname eventinfo eventtitle pulsename title",
    "comments": "comment comments description shortdescription note notes remark remarks reason"
    " listingreason context",
    "references": "reference references referenceurl referencelink ref refs link links permalink"
    " urlhauslink urlhausreference phishdetailurl reporturl reportlink sourceurl",
}
_NAMES = {detail: fields.split() for detail, fields in _FIELDS.items()}
_ABOUT = ("malware", "tags", "actors", "reports", "comments", "references")
_ALL_NAMES = {name for fields in _NAMES.values() for name in fields}
# On a wrapper, "expires" tells how long the answer may be cached.
_SHARED_NAMES = _ALL_NAMES.difference(_NAMES["until"]) | {"validuntil"}
_CATEGORIES: dict[Category, str] = {
    "c2": "c2|cc|cnc|botnetcc|c2server|commandandcontrol|commandcontrol",
    "botnet": "botnet|bot",
    "phishing": "phishing|phish",
    "bruteforce": "bruteforce|bruteforcer|sshbruteforce",
    "scanner": "scanner|scan|scanning|portscan",
    "exploit": "exploit|exploitation|exploitkit",
    "malware": "malware|malwaredownload|payload|payloaddelivery|payloadinstallation|ransomware"
    "|trojan",
}
_CATEGORY = {word: name for name, words in _CATEGORIES.items() for word in words.split("|")}
_LEVELS = {"low": 0.15, "medium": 0.5, "high": 0.85}  # STIX 2.1's scale.
_BLANKS = {"", "-", "n/a", "na", "none", "null", "nan", "unknown", "unknown malware"}
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_SHARE = re.compile(r"((?:\d{1,3}|(?=[.,]\d))(?:[.,]\d{1,20})?(?:[eE][+-]?\d{1,2})?)\s?(%?)")
_PORT = re.compile(r"([0-9]{1,5})(?:\.0+|/tcp|/udp)?", re.IGNORECASE)
_ASN = re.compile(r"(?:ASN? ?)?([0-9]{1,10})(?:\.0+)?(?![\w.])", re.IGNORECASE)
_TECHNIQUE = re.compile(r"\bT[0-9]{4}(?:\.[0-9]{3})?\b", re.IGNORECASE)


class Details(NamedTuple):
    """The fields of an entry that follow its indicator."""

    category: Category | None
    severity: Severity | None
    confidence: float | None
    first_seen: Timestamp | None
    last_seen: Timestamp | None
    metadata: Object | None
    dated: Timestamp | None
    valid_until: Timestamp | None
    about: context.Context | None


def relevant(record: Object) -> Object:
    """Only the fields that `read` looks at, cut to size, for sharing among many indicators."""
    return {name: _texts(value) for name, value in record.items() if name in _SHARED_NAMES}


def read(record: Object, calendar: Calendar) -> Details:
    """The details of a record with normalised names. What is unclear is left out."""
    if isinstance(nested := record.get("metadata"), dict):
        record = {tables.key(name): value for name, value in nested.items()} | record
    held = {name: _texts(record[name]) for name in _ALL_NAMES.intersection(record)}
    said = {
        detail: [texts for name in fields if (texts := held.get(name))]
        for detail, fields in _NAMES.items()
    }
    first = {detail: each[0] for detail, each in said.items() if each}
    words = (tables.key(word) for texts in said["category"] for word in _split(texts))
    severity = tables.key(first["severity"][0]) if "severity" in first else None
    campaigns = names(first.get("campaign", ()))
    metadata = {
        "ports": _ports(first.get("ports", ())),
        "asn": _asn(first["asn"][0]) if "asn" in first else None,
        "malware": names(first.get("malware", ())),
        "mitreIds": techniques(text for texts in said["mitreIds"] for text in texts),
        "campaign": campaigns[0] if len(campaigns) == 1 else campaigns,
    }
    last_seen = _date(said["last"], calendar)
    return Details(
        next((_CATEGORY[word] for word in words if word in _CATEGORY), None),
        next((each for each in SEVERITIES if each == severity), None),
        _confidence(first.get("percent") or first.get("confidence"), "percent" in first),
        _date(said["first"], calendar),
        last_seen,
        {name: value for name, value in metadata.items() if value} or None,
        last_seen or _date(said["modified"] + said["published"], calendar),
        _date(said["until"], calendar),
        _about(said),
    )


def _about(said: dict[str, list[list[str]]]) -> context.Context | None:
    if not any(said[detail] for detail in _ABOUT):
        return None

    def every(detail: str) -> list[str]:
        return [text for texts in said[detail] for text in texts]

    # A family goes by several names, and a search for any of them should find it.
    families = _split([*next(iter(said["malware"]), ()), *every("aliases")])
    return context.of(
        malware=[name for name in families if not is_blank(name)],
        actors=_split(every("actors")),
        tags=tags(_split(every("tags"))),
        reports=every("reports"),
        comments=every("comments"),
        references=[link for text in every("references") for link in _links(text)],
    )


def _links(text: str) -> list[str]:
    words = [word.rstrip(",;") for word in text.split()]
    return words[:-1] if len(text) == _MAX_TEXT else words  # the last one was cut short


def commented(comment: str) -> context.Context | None:
    """The context in a line's trailing comment."""
    if not (text := comment.lstrip("#;/ \t").rstrip()[:_MAX_TEXT]) or is_blank(text):
        return None
    return context.of(comments=[text], references=_links(text) if "://" in text else ())


def is_blank(text: str) -> bool:
    return text.strip().lower() in _BLANKS


def flag(value: Any) -> bool | None:
    if isinstance(value, str):
        return _FLAGS.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def names(texts: Iterable[str]) -> list[str]:
    """Without NUL and lone surrogates, which PostgreSQL cannot store."""
    tidied = (" ".join(text.split())[:_MAX_NAME].rstrip() for text in texts)
    return list(dict.fromkeys(name for name in tidied if name and name.isprintable()))[:_MAX_ITEMS]


def tags(given: Iterable[Any]) -> list[str]:
    """Those that say something. A TLP tag is kept as the entry's marking instead."""
    texts = (each for each in given if isinstance(each, str))
    return [each for each in texts if not is_blank(each) and each[:4].lower() != "tlp:"]


def techniques(texts: Iterable[str]) -> list[str]:
    found = (each.upper() for text in texts for each in _TECHNIQUE.findall(text))
    return list(dict.fromkeys(found))[:_MAX_TECHNIQUES]


def _texts(value: Any) -> list[str]:
    texts = (each[:_MAX_TEXT] for each in listed(value)[:_MAX_TECHNIQUES] if isinstance(each, str))
    return [text.strip() for text in texts if not is_blank(text)]


def _date(fields: list[list[str]], calendar: Calendar) -> Timestamp | None:
    for texts in fields:
        if moment := calendar.read(texts[0]):
            return moment
    return None


def _split(texts: Iterable[str]) -> list[str]:
    return [part.strip() for text in texts for part in re.split(r"[,;|]", text)]


def _asn(text: str) -> int | None:
    match = _ASN.match(text)
    return int(match[1]) if match and int(match[1]) < 2**32 else None


def _ports(texts: Iterable[str]) -> list[int]:
    matches = (_PORT.fullmatch(word) for part in _split(texts) for word in part.split())
    ports = (int(match[1]) for match in matches if match)
    return list(dict.fromkeys(port for port in ports if 0 < port < 65536))[:_MAX_ITEMS]


def _confidence(texts: list[str] | None, percent: bool) -> float | None:
    if not texts:
        return None
    if not (match := _SHARE.fullmatch(texts[0])):
        return _LEVELS.get(texts[0].lower())
    number = float(match[1].replace(",", "."))
    if number > 1 or match[2] or (percent and number.is_integer()):
        number /= 100
    return number if number <= 1 else None
