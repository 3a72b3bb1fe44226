"""What is known of a campaign or a trait, and the name and severity that follow. No I/O."""

import hashlib
from typing import Literal

import msgspec

from vedette_intel.model import metadata
from vedette_intel.model.claim import Claim
from vedette_intel.model.report import Report
from vedette_intel.reference import behaviours
from vedette_schema.indicators import host_of, indicator_id
from vedette_schema.wire import SEVERITIES, Severity, Timestamp

ATTACKERS_FOR_A_CAMPAIGN = 3
_ATTACKERS_FOR_CRITICAL = 100
_SAMPLE_LENGTH = 1000
TraitKind = Literal["key", "url", "payload", "script", "marker"]
_OF_COMMANDS = ("script", "marker")


class Facts(msgspec.Struct, frozen=True):
    """What is known of a campaign. Facts only accumulate, so `|` works in any order."""

    first_seen: Timestamp
    last_activity: Timestamp
    severity: Severity
    orgs: frozenset[str] = frozenset()
    techniques: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    targets: frozenset[str] = frozenset()

    @classmethod
    def of(cls, report: Report, tags: frozenset[str] = frozenset()) -> "Facts":
        return cls.of_claim(Claim.of(report, "", report.at), tags)

    @classmethod
    def of_claim(cls, claim: Claim, tags: frozenset[str] = frozenset()) -> "Facts":
        targets = metadata.as_list(claim.metadata.get("targetCountry"))
        codes = (metadata.country({"country": str(each).upper()}) for each in targets)
        return cls(
            claim.at,
            claim.at,
            claim.severity,
            frozenset([claim.org_id]),
            frozenset(metadata.techniques(claim.metadata)),
            tags.union(claim.categories),
            frozenset(filter(None, codes)),
        )

    @classmethod
    def of_activity(cls, at: Timestamp, org_id: str) -> "Facts":
        """The facts of a report on a member that names no campaign: only that it is active."""
        return cls(at, at, "low", frozenset([org_id]))

    def __or__(self, other: "Facts") -> "Facts":
        return Facts(
            min(self.first_seen, other.first_seen),
            max(self.last_activity, other.last_activity),
            max(self.severity, other.severity, key=SEVERITIES.index),
            self.orgs | other.orgs,
            self.techniques | other.techniques,
            self.tags | other.tags,
            self.targets | other.targets,
        )


class Trait(msgspec.Struct, frozen=True):
    """An SSH key, URL, payload, script or marker that unrelated attackers are unlikely to share."""

    kind: TraitKind
    value: str
    sample: str | None = None

    @classmethod
    def of_text(cls, kind: Literal["script", "marker"], text: str) -> "Trait":
        """A part of a transcript. Other organisations see only its digest."""
        return cls(kind, hashlib.sha256(text.encode()).hexdigest()[:16], text[:_SAMPLE_LENGTH])

    @property
    def id(self) -> str:
        """A payload or a URL has the id of its indicator."""
        return indicator_id(
            self.value if self.kind in ("url", "payload") else f"{self.kind} {self.value}"
        )


def found_name(traits: list[Trait], tags: frozenset[str]) -> str:
    """Name a found campaign for its behaviour and main trait, never quoting attackers' commands."""
    order: tuple[TraitKind, ...] = ("key", "url", "payload", "script", "marker")
    mark = min(traits, key=lambda trait: order.index(trait.kind))
    headlines = (each.headline for each in behaviours.tagged(tags) if each.headline)
    if mark.kind in _OF_COMMANDS:
        looks_around = any(tag.endswith("discovery") for tag in tags)
        plain = "Host survey" if looks_around else "Shared commands"
        return f"{next(headlines, plain)}, {mark.kind} {mark.value[:8]}"
    headline = next(headlines, "Shared payload" if mark.kind == "payload" else "Intrusions")
    if mark.kind == "url":
        host = host_of(mark.value)
        return f"{headline} from {host.value[:100] if host else 'one address'}"
    return f"{headline}, {'file ' + mark.value[:8] if mark.kind == 'payload' else mark.value[:15]}"


def found_severity(traits: list[Trait], tags: frozenset[str], attackers: int) -> Severity:
    """Medium for reconnaissance alone, high for harm, and critical for harm by many attackers."""
    harmful = any(each.headline for each in behaviours.tagged(tags))
    if not harmful and all(trait.kind in _OF_COMMANDS for trait in traits):
        return "medium"
    return "critical" if attackers >= _ATTACKERS_FOR_CRITICAL else "high"
