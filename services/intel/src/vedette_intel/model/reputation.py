"""How reports become a reputation. docs/guides/analyst/reputation.md explains the model.

A weight is kept as a level, `log2(weight) + time / half-life`. A level stays the same while its
weight fades, so it sorts and filters without being rewritten. None is no weight at all.
"""

from collections.abc import Mapping
from math import log2

from vedette_schema.access import Trust
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Severity, Timestamp

Level = float | None

UNKNOWN = 80
LISTED = 30
HALF_LIVES_TO_EXPIRY = 3
COMMUNITY_CAP = 1
SIGHTINGS_CAP = 1
HONEYPOT = "honeypot"

_DAY = 86_400
FOR_EVER = 1e20
HALF_LIFE: Mapping[IndicatorType, float] = {
    "ip": 14 * _DAY,
    "url": 30 * _DAY,
    "domain": 90 * _DAY,
    "email": 90 * _DAY,
    "hash": FOR_EVER,
    "cve": FOR_EVER,
}
REPORTER_CAP: Mapping[Trust, float] = {"trusted": 8, "sensor": 1, "community": 0.5}
_TRUST: Mapping[Trust, float] = {"trusted": 1, "sensor": 0.25, "community": 0.1}
_SEVERITY: Mapping[Severity, float] = {"low": 1, "medium": 3, "high": 4.5, "critical": 6}


def report_weight(
    trust: Trust, severity: Severity | None, confidence: float | None, source: str
) -> float:
    weight = _TRUST[trust] * _SEVERITY[severity or "medium"]
    return weight * (0.8 if confidence is None else confidence) * (1.5 if source == HONEYPOT else 1)


def sighting_weight(trust: Trust) -> float:
    return _TRUST[trust] * 0.25


def level(weight: float, seconds: float, kind: IndicatorType) -> Level:
    return log2(weight) + seconds / HALF_LIFE[kind] if weight > 0 else None


def weight(held: Level, seconds: float, kind: IndicatorType) -> float:
    return 0 if held is None else 2 ** min(held - seconds / HALF_LIFE[kind], 64)


def plus(one: Level, other: Level) -> Level:
    if one is None or other is None:
        return other if one is None else one
    return max(one, other) + log2(1 + 2 ** -abs(one - other))


def minus(total: Level, part: Level) -> Level:
    if total is None or part is None:
        return total
    rest = 1 - 2 ** min(part - total, 0)
    return total + log2(rest) if rest > 1e-9 else None


def larger(one: Level, other: Level) -> Level:
    return other if one is None or (other is not None and other > one) else one


def smaller(one: Level, other: Level) -> Level:
    return None if one is None or other is None else min(one, other)


def with_sighting(held: Level, new: Level, at: Timestamp, kind: IndicatorType) -> Level:
    """The weight of the sightings so far and of a new one, within their cap."""
    if new is None:
        return held
    return larger(held, smaller(plus(held, new), level(SIGHTINGS_CAP, at.timestamp(), kind)))


def reputation(vouched: Level, community: Level, seconds: float, kind: IndicatorType) -> int:
    evidence = weight(vouched, seconds, kind)
    if community is not None:
        evidence = max(evidence, min(weight(community, seconds, kind), COMMUNITY_CAP))
    return int(UNKNOWN * 2**-evidence + 0.5)


def evidence_for(score: float) -> float:
    """The evidence above which the rounded reputation is `score` or less."""
    return log2(UNKNOWN / (int(score) + 0.5))


_LISTING = log2(evidence_for(LISTED))
ALMOST_LISTED = evidence_for(LISTED) - 0.01


def listed_until(vouched: float, kind: IndicatorType) -> float:
    """When fading alone takes a value off the lists, in seconds since 1970."""
    return (vouched - _LISTING) * HALF_LIFE[kind]


def has_faded(held: Level, kind: IndicatorType, at: Timestamp, now: Timestamp) -> bool:
    """Whether evidence of the time `at` is too old to list a value, and not just too weak."""
    ends = at.timestamp() + HALF_LIVES_TO_EXPIRY * HALF_LIFE[kind]
    if held is not None and at.timestamp() < (fades := listed_until(held, kind)):
        ends = min(ends, fades)
    return ends <= now.timestamp()
