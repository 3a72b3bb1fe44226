"""Intel's wiring."""

from datetime import timedelta
from functools import partial

from vedette_domain.account_copy.directory import follow_account
from vedette_domain.agent_updates import Bundles
from vedette_domain.page_size import BoundedResponse
from vedette_domain.protected.builtin import PARTS, Builtin
from vedette_domain.sla.counts import count_minutes
from vedette_domain.sla.routes import router as sla
from vedette_intel.airgap.routes import router as airgap
from vedette_intel.campaigns.routes import router as campaigns
from vedette_intel.campaigns.views import snapshot_campaigns, snapshot_members
from vedette_intel.evidence import context_erasure, expiry
from vedette_intel.evidence.recheck import ProtectionRechecker
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.feeds.blocklists.lists import Blocklists
from vedette_intel.feeds.blocklists.routes import router as blocklists
from vedette_intel.feeds.bouncers.polls import CURSOR_RETENTION
from vedette_intel.feeds.bouncers.routes import router as bouncers
from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_intel.feeds.changes.routes import router as feed
from vedette_intel.feeds.changes.store import IS_PRUNABLE
from vedette_intel.feeds.exceptions.routes import router as exceptions
from vedette_intel.feeds.exports.routes import router as exports
from vedette_intel.feeds.misp.routes import routers as misp
from vedette_intel.feeds.taxii.routes import router as taxii
from vedette_intel.feeds.updates.routes import router as updates
from vedette_intel.feeds.updates.store import snapshot as snapshot_listed
from vedette_intel.gate import IntelGate
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.store import snapshot as snapshot_marked
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.indicators.routes import router as indicators
from vedette_intel.indicators.search import value_blocks
from vedette_intel.intake.annotations.routes import router as annotations
from vedette_intel.intake.community.routes import router as community
from vedette_intel.intake.fleet_replica import FleetReplica
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.intake.imports.routes import router as imports
from vedette_intel.intake.overrides import announcements
from vedette_intel.intake.overrides.editor import OverrideEditor
from vedette_intel.intake.overrides.routes import router as protection
from vedette_intel.intake.pasted.routes import router as pasted
from vedette_intel.intake.reports.routes import router as reports
from vedette_intel.intake.retractions.routes import router as retractions
from vedette_intel.intake.sightings.routes import router as sightings
from vedette_intel.intake.subscriptions.routes import router as subscriptions
from vedette_intel.intake.subscriptions.store import LEASE as SUBSCRIPTION_LEASE
from vedette_intel.intake.subscriptions.store import SECRETS
from vedette_intel.intake.subscriptions.sync import SubscriptionSync
from vedette_intel.intake.traps.routes import router as traps
from vedette_intel.read_audit.tallies import ReadAudit
from vedette_intel.reference.places import Places
from vedette_intel.rules.routes import router as rules
from vedette_intel.rules.store import snapshot as snapshot_rules
from vedette_intel.settings import IntelSettings
from vedette_intel.statistics.routes import router as statistics
from vedette_runtime.db.partitions import Partitions
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.limits.meter import HOUR, MINUTE
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service

SYNC_POLL_SECONDS = 1


def wire(runtime: Runtime, settings: IntelSettings) -> None:
    follow_account(runtime, settings)
    count_minutes(runtime)
    db, places, compactor = runtime.db, Places(settings), ChangeCompactor(runtime.db)
    protection_cache = ProtectionCache(
        db, Builtin([part for part in PARTS if part not in settings.unprotect])
    )
    recorder = ReportRecorder(protection_cache, places, settings)
    rechecker = ProtectionRechecker(db, protection_cache, recorder.claims.builder)
    overrides = OverrideEditor(
        db, protection_cache, recorder.claims.builder, rechecker, settings.max_overrides
    )
    importer = Importer(db, protection_cache, settings)
    reads = ReadAudit(db)
    runtime.flush_every("audit reads", reads.flush, 1)
    runtime.gate = IntelGate(settings, db.clock, reads)
    runtime.provide(
        recorder=recorder,
        importer=importer,
        overrides=overrides,
        compactor=compactor,
        protection_cache=protection_cache,
        lookups=Lookups(db, protection_cache),
        lists=Blocklists(db, protection_cache, settings),
        bundles=Bundles(db, "bundle_entries", settings),
    )

    runtime.follow(FleetReplica(recorder))
    runtime.responder.sections += [
        announcements.snapshot,
        snapshot_listed,
        snapshot_marked,
        snapshot_rules,
        snapshot_campaigns,
        snapshot_members,
    ]

    runtime.log_prunable = IS_PRUNABLE
    runtime.repeat("compact the change log", compactor.catch_up, 1)
    runtime.repeat("pack values for searching", partial(value_blocks.pack, db), 2)
    sync = SubscriptionSync(db, importer, recorder, runtime.part(Vault), settings)
    runtime.repeat("sync subscriptions", sync.sync_next, SYNC_POLL_SECONDS)
    runtime.limit_ahead("subscriptions", "running_until", SUBSCRIPTION_LEASE)
    runtime.limit_ahead("bouncers", "first_at")
    runtime.every("expire indicators", 0.5, partial(expiry.expire, claims=recorder.claims))
    runtime.every(
        "expire marked indicators", 0.5, partial(expiry.expire_marked, claims=recorder.claims)
    )
    runtime.every("erase organisations' context", 2, context_erasure.erase_some)
    runtime.every("expire overrides", 0.5, overrides.expire)
    runtime.repeat("apply allowlist changes", rechecker.finish_next, 1, rechecker.waiting)
    runtime.every("apply changed built-in protection", 5, rechecker.review)
    runtime.every("announce the allowlist", HOUR, announcements.announce_remaining)
    idle = timedelta(days=settings.community_days)
    runtime.every(
        "delete idle community indicators", HOUR, partial(expiry.delete_idle_community, idle=idle)
    )
    runtime.retain("bouncers", "polled_at", CURSOR_RETENTION)
    runtime.retain("banned_pieces", "at", CURSOR_RETENTION)
    runtime.retain("expanded_ranges", "at", CURSOR_RETENTION)
    kept = timedelta(days=settings.sighting_days)
    slack = timedelta(days=settings.retention_slack_days)
    runtime.every("partition sightings", MINUTE, Partitions("sightings", kept, slack).rotate)
    runtime.retain("sightings", "at", kept + slack)
    runtime.retain("marked_sightings", "at", kept)
    runtime.retain("false_positives", "at", kept)


service = Service(
    "intel",
    "Indicators of compromise, their reputation, campaigns and feeds.",
    IntelSettings,
    [
        *(reports, traps, sightings, imports, subscriptions, indicators, protection, retractions),
        *(blocklists, feed, updates, rules, campaigns, statistics, community),
        *(annotations, exceptions, exports, pasted, taxii, bouncers, airgap),
        *misp,
        sla,
    ],
    wire,
    secrets=SECRETS,
    response_class=BoundedResponse,
)
