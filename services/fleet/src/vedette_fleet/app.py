"""Assembles the service: its routes, shared parts and background jobs."""

from datetime import timedelta
from functools import partial

from vedette_domain.account_copy.directory import follow_account
from vedette_domain.page_size import BoundedResponse
from vedette_domain.sla.counts import count_minutes
from vedette_domain.sla.routes import router as sla
from vedette_fleet.compliance.erasure.routes import router as erasure
from vedette_fleet.compliance.evidence import reports
from vedette_fleet.compliance.evidence.routes import router as evidence
from vedette_fleet.delivery.channels import sender
from vedette_fleet.delivery.channels.routes import router as channels
from vedette_fleet.delivery.channels.store import SECRETS
from vedette_fleet.delivery.stream.hub import Hub
from vedette_fleet.delivery.stream.routes import router as stream
from vedette_fleet.delivery.updates.routes import router as updates
from vedette_fleet.delivery.updates.server import UpdateServer
from vedette_fleet.enforcement.actions.routes import router as actions
from vedette_fleet.enforcement.allowlist import lifecycle as allowlist_lifecycle
from vedette_fleet.enforcement.allowlist.routes import router as allowlist
from vedette_fleet.enforcement.approvals import lifecycle as approval_lifecycle
from vedette_fleet.enforcement.approvals.routes import router as approvals
from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocks.routes import router as blocks
from vedette_fleet.enforcement.policies.routes import router as policies
from vedette_fleet.enforcement.preview.routes import router as preview
from vedette_fleet.enforcement.spared import publisher as spared
from vedette_fleet.gate import FleetGate
from vedette_fleet.intel_replica import IntelReplica
from vedette_fleet.records.intel.link import IntelLink
from vedette_fleet.records.rollups.store import roll_up
from vedette_fleet.records.threats.store import partitions
from vedette_fleet.settings import FleetSettings
from vedette_fleet.telemetry.agents import enrolment
from vedette_fleet.telemetry.agents.liveness import Liveness
from vedette_fleet.telemetry.agents.routes import router as agents
from vedette_fleet.telemetry.exposures import matcher
from vedette_fleet.telemetry.exposures.routes import router as exposures
from vedette_fleet.telemetry.heartbeats.intake import Heartbeats
from vedette_fleet.telemetry.installers.routes import router as installers
from vedette_fleet.telemetry.installers.wheels import Wheels
from vedette_fleet.telemetry.sharing import ATTACKS_KEPT
from vedette_fleet.telemetry.threats import summary
from vedette_fleet.telemetry.threats.routes import router as threats
from vedette_fleet.whoami import router as whoami
from vedette_runtime.limits.meter import HOUR, MINUTE
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


def wire(runtime: Runtime, settings: FleetSettings) -> None:
    follow_account(runtime, settings)
    count_minutes(runtime)
    db, liveness = runtime.db, Liveness(settings)
    intel = IntelLink(runtime.follow(IntelReplica()))
    server = UpdateServer(db, intel, settings)
    runtime.gate = FleetGate(settings, db)
    runtime.provide(
        heartbeats=Heartbeats(db, settings), hub=Hub(runtime, settings), intel=intel, updates=server
    )
    runtime.provide(enrolments=enrolment.Enrolments(db, settings))
    runtime.provide(wheels=Wheels(settings.agent_wheels))
    runtime.responder.sections.append(enrolment.snapshot)
    sender.start(runtime, settings)

    runtime.on_start.append(lambda: liveness.note_start(db))
    runtime.every("liveness", liveness.period, liveness.sweep)
    runtime.limit_ahead("agents", "last_heartbeat")
    runtime.limit_ahead("uptime", "seen_at")
    runtime.limit_ahead("outages", "began")
    runtime.limit_ahead("outages", "ended")
    runtime.limit_ahead("bundle", "announced_at")
    runtime.every("remove abandoned agents", HOUR, liveness.remove_abandoned)
    runtime.every("end blocks", 1, block_lifecycle.expire)
    runtime.every("end allowlist entries", 1, allowlist_lifecycle.expire)
    runtime.every("lift allowlisted blocks", 1, allowlist_lifecycle.lift_pending)
    runtime.every("publish spared addresses", 1, spared.publish)
    runtime.every("match events to listings", 1, matcher.match_arrivals)
    runtime.every("announce updates", 1, server.announce)
    runtime.every("prune old versions", HOUR, server.prune_versions)
    runtime.every("expire approvals", 1, approval_lifecycle.expire)
    runtime.every("roll up threats", 1, roll_up)
    kept = timedelta(days=settings.event_days)
    slack = timedelta(days=settings.retention_slack_days)
    events_kept, release = kept + slack, partial(summary.release_expired, kept=kept)
    runtime.every(
        "partition threats", MINUTE, lambda tx: partitions(kept, slack).rotate(tx, release)
    )
    runtime.every("prune threats", HOUR, lambda tx: summary.prune(tx, events_kept))
    runtime.every(
        "record the retention horizon", HOUR, lambda tx: reports.record_retention_horizon(tx, kept)
    )
    runtime.retain("approvals", "requested_at", kept, counted_by="org_id")
    runtime.retain("actions", "closed_at", kept, counted_by="org_id")
    runtime.retain("exposures", "found_at", kept, counted_by="org_id")
    runtime.retain("marked_exposures", "found_at", kept)
    # A delta tells an agent that a block ended by reading its row, so the row must outlive the
    # oldest version from which a delta is served.
    blocks_kept = max(kept, timedelta(days=settings.log_days + 1))
    runtime.retain("blocks", "ended_at", blocks_kept, counted_by="org_id")
    runtime.retain("spared", "ended_at", timedelta(days=settings.log_days + 1))
    # An unblocking keeps earlier events from counting again, so it must outlive them. It must also
    # still be there for an agent that comes back after the longest silence allowed.
    runtime.retain("unblockings", "at", max(events_kept, timedelta(days=settings.offline_days)))
    runtime.retain("installers", "expires_at", timedelta(0), counted_by="org_id")
    runtime.retain("sign_ins", "timestamp", events_kept)
    runtime.retain("mentioned", "seen_at", events_kept + timedelta(days=1))
    runtime.retain("attacks", "last_at", ATTACKS_KEPT)
    runtime.retain("alert_crossings", "above_until", timedelta(days=1))
    runtime.retain("outages", "ended", timedelta(days=settings.offline_days))


service = Service(
    "fleet",
    "Guard agents, their policies and events, and the live stream.",
    FleetSettings,
    [
        agents,
        installers,
        threats,
        policies,
        preview,
        blocks,
        allowlist,
        updates,
        approvals,
        actions,
        exposures,
        channels,
        stream,
        evidence,
        erasure,
        whoami,
        sla,
    ],
    wire,
    secrets=SECRETS,
    response_class=BoundedResponse,
)
