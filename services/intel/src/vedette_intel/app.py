"""Intel's wiring."""

from datetime import timedelta

from vedette_intel.agents.replica import FleetReplica
from vedette_intel.blocklists.lists import Blocklists
from vedette_intel.blocklists.routes import routes as blocklists
from vedette_intel.gate import IntelGate
from vedette_intel.imports.routes import routes as imports
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.routes import routes as indicators
from vedette_intel.protection.builtin import PARTS, Builtin
from vedette_intel.protection.rules import Protection
from vedette_intel.reports.ledger import Ledger, sweep
from vedette_intel.reports.routes import routes as reports
from vedette_intel.settings import IntelSettings
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


def wire(runtime: Runtime, settings: IntelSettings) -> None:
    db = runtime.db
    protection = Protection(Builtin([part for part in PARTS if part not in settings.unprotect]))
    ledger = Ledger(protection, settings)
    runtime.gate = IntelGate(settings, db.clock)
    runtime.provide(ledger, Lookups(db, protection), Blocklists(db, settings))
    runtime.follow(FleetReplica(ledger))
    runtime.every("sweep", 0.5, sweep)
    runtime.retain("sightings", "at", timedelta(days=settings.sighting_days))


service = Service(
    "intel",
    "Indicators of compromise, their reputation, campaigns and feeds.",
    IntelSettings,
    [reports, imports, indicators, blocklists],
    wire,
)
