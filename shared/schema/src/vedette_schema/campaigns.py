"""Campaigns, as intel serves them."""

from typing import Literal

from vedette_schema.markings import Tlp
from vedette_schema.wire import Name, Note, Severity, Timestamp, Wire

CampaignStatus = Literal["active", "dormant", "resolved"]
ACTIVE_DAYS = 7
DORMANT_DAYS = 30


class Campaign(Wire, kw_only=True):
    id: str
    name: str
    origin: Literal["named", "found"]
    status: CampaignStatus
    severity: Severity
    first_seen: Timestamp
    last_activity: Timestamp
    ioc_count: int
    affected_orgs: int
    mitre_ids: list[str]
    tags: list[str]
    tlp: Tlp = "clear"


class TopIoc(Wire):
    value: str
    sightings: int
    reputation: int


class CampaignIocs(Wire):
    total: int
    by_type: dict[str, int]
    top_ips: list[TopIoc]
    top_domains: list[TopIoc]


class TimelineEntry(Wire):
    date: str
    event: str
    details: str


class Geography(Wire):
    source_countries: list[str]
    target_countries: list[str]


class Reason(Wire):
    """Why members belong together. Only who first saw a script or a marker gets its `sample`."""

    kind: Literal["name", "payload", "url", "key", "script", "marker"]
    value: str
    attackers: int | None
    text: str
    sample: str | None = None


class CampaignDetail(Campaign, kw_only=True):
    description: str
    reasons: list[Reason]
    iocs: CampaignIocs
    timeline: list[TimelineEntry]
    geography: Geography
    recommendations: list[str]


class CampaignChange(Wire):
    name: Name | None = None
    description: Note | None = None


class TopTechnique(Wire):
    id: str
    name: str
    campaigns: int


class CampaignStats(Wire, kw_only=True):
    total_campaigns: int
    active_campaigns: int
    dormant_campaigns: int
    resolved_campaigns: int
    by_severity: dict[str, int]
    top_mitre_techniques: list[TopTechnique]
    avg_iocs_per_campaign: float
    total_affected_orgs: int
