"""A report: what one reporter says about one indicator."""

import msgspec

from vedette_intel.model import reputation
from vedette_intel.model.reputation import Level
from vedette_runtime.access.directory import Caller
from vedette_schema.access import Trust
from vedette_schema.indicators import Indicator
from vedette_schema.intel import Category
from vedette_schema.wire import Object, Severity, Timestamp


class Reporter(msgspec.Struct, frozen=True, gc=False):
    """Who made a report. Weight depends on this and not on `source`, which callers make up."""

    id: str
    org_id: str
    trust: Trust

    @classmethod
    def of(cls, caller: Caller) -> "Reporter":
        key = caller.credential
        # A user is one reporter, however many sessions they open.
        reporter_id = key.user_id if key.kind == "session" and key.user_id else key.id
        return cls(reporter_id, key.org_id, "trusted" if caller.trusted else "community")


class Report(msgspec.Struct, kw_only=True, gc=False):
    indicator: Indicator
    reporter: Reporter
    source: str
    at: Timestamp
    first_seen: Timestamp | None = None  # set if the reporter knew of it before `at`
    weight: float
    is_sighting: bool = False
    severity: Severity | None = None
    category: Category | None = None
    metadata: Object = {}  # as `metadata.tidy` leaves it
    context: Object | None = None
    tlp: int = 0  # its marking's rank
    replaces: bool = False  # it replaces the reporter's earlier weight and campaigns (airgap)

    def levels(self) -> tuple[Level, Level]:
        """Its weight as a pair of levels: that of a report, and that of a sighting.

        Sightings are kept apart so that they cannot list a value. The community cannot list one in
        any case, so its sightings count as reports.
        """
        trust = self.reporter.trust
        weight = min(self.weight, reputation.REPORTER_CAP[trust])
        level = reputation.level(weight, self.at.timestamp(), self.indicator.type)
        return (None, level) if self.is_sighting and trust != "community" else (level, None)
