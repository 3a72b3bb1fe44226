"""Intel's wiring."""

from datetime import timedelta
from functools import partial

from vedette_domain.agent_updates import Bundles
from vedette_domain.protected.builtin import PARTS, Builtin
from vedette_domain.sla.counts import count_minutes
from vedette_domain.sla.routes import routes as sla
from vedette_intel.agents.replica import FleetReplica
from vedette_intel.airgap.routes import routes as airgap
from vedette_intel.blocklists.lists import Blocklists
from vedette_intel.blocklists.routes import routes as blocklists
from vedette_intel.bouncers.polling import MEMORY
from vedette_intel.bouncers.routes import routes as bouncers
from vedette_intel.campaigns.reading import snapshot_campaigns, snapshot_members
from vedette_intel.campaigns.routes import routes as campaigns
from vedette_intel.community.routes import routes as community
from vedette_intel.feed.folding import Folder
from vedette_intel.feed.routes import routes as feed
from vedette_intel.feed.store import IS_PRUNABLE
from vedette_intel.gate import IntelGate
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.routes import routes as indicators
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.intake.imports.routes import routes as imports
from vedette_intel.intake.subscriptions.routes import routes as subscriptions
from vedette_intel.intake.subscriptions.store import LEASE as SUBSCRIPTION_LEASE
from vedette_intel.intake.subscriptions.store import SECRETS
from vedette_intel.intake.subscriptions.syncing import Syncer
from vedette_intel.marked.store import snapshot as snapshot_marked
from vedette_intel.protection import announcements
from vedette_intel.protection.guard import Guard
from vedette_intel.protection.overrides import Overrides
from vedette_intel.protection.rejudging import Rejudger
from vedette_intel.protection.routes import routes as protection
from vedette_intel.reference.places import Places
from vedette_intel.reports import ageing
from vedette_intel.reports.ledger import Ledger
from vedette_intel.reports.routes import routes as reports
from vedette_intel.retractions.routes import routes as retractions
from vedette_intel.rules.routes import routes as rules
from vedette_intel.rules.store import snapshot as snapshot_rules
from vedette_intel.settings import IntelSettings
from vedette_intel.sightings.routes import routes as sightings
from vedette_intel.statistics.routes import routes as statistics
from vedette_intel.taxii.routes import routes as taxii
from vedette_intel.traps.routes import routes as traps
from vedette_intel.updates.routes import routes as updates
from vedette_intel.updates.store import snapshot as snapshot_listed
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.limits.meter import HOUR
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


def wire(runtime: Runtime, settings: IntelSettings) -> None:
    count_minutes(runtime)
    db, places, folder = runtime.db, Places(settings), Folder(runtime.db)
    guard = Guard(db, Builtin([part for part in PARTS if part not in settings.unprotect]))
    ledger = Ledger(guard, places, settings)
    rejudger = Rejudger(db, guard, ledger.claims.assembler)
    overrides = Overrides(db, guard, ledger.claims.assembler, rejudger, settings.max_overrides)
    importer = Importer(db, guard, settings)
    runtime.gate = IntelGate(settings, db.clock)
    runtime.provide(ledger, importer, overrides, folder, Lookups(db, guard))
    runtime.provide(Blocklists(db, guard, settings), Bundles(db, "bundle_entries", settings))

    runtime.follow(FleetReplica(ledger))
    runtime.owner.sections += [
        announcements.snapshot,
        snapshot_listed,
        snapshot_marked,
        snapshot_rules,
        snapshot_campaigns,
        snapshot_members,
    ]

    runtime.log_done = IS_PRUNABLE
    runtime.repeat("fold the log", folder.level, 1)
    syncer = Syncer(db, importer, ledger, runtime.part(Vault), settings)
    runtime.repeat("sync subscriptions", syncer.sync_next, 1)
    runtime.limit_ahead("subscriptions", "running_until", SUBSCRIPTION_LEASE)
    runtime.limit_ahead("bouncers", "first_at")
    runtime.every("sweep", 0.5, partial(ageing.sweep, claims=ledger.claims))
    runtime.every("sweep marked", 0.5, partial(ageing.sweep_marked, claims=ledger.claims))
    runtime.every("end overrides", 0.5, overrides.expire)
    runtime.repeat("apply allowlist changes", rejudger.finish_next, 1, rejudger.waiting)
    runtime.every("review protection", 5, rejudger.review)
    runtime.every("announce the allowlist", HOUR, announcements.announce_remaining)
    idle = timedelta(days=settings.community_days)
    runtime.every("forget hearsay", HOUR, partial(ageing.forget_hearsay, idle=idle))
    runtime.retain("bouncers", "polled_at", MEMORY)
    runtime.retain("banned_pieces", "at", MEMORY)
    runtime.retain("expanded_ranges", "at", MEMORY)
    for table in ("sightings", "marked_sightings", "false_positives"):
        runtime.retain(table, "at", timedelta(days=settings.sighting_days))


service = Service(
    "intel",
    "Indicators of compromise, their reputation, campaigns and feeds.",
    IntelSettings,
    [
        *(reports, traps, sightings, imports, subscriptions, indicators, protection, retractions),
        *(blocklists, feed, updates, rules, campaigns, statistics, community),
        *(taxii, bouncers, airgap),
        sla,
    ],
    wire,
    secrets=SECRETS,
)
