"""Fleet's wiring."""

from datetime import timedelta

from vedette_domain.sla.counts import count_minutes
from vedette_domain.sla.routes import routes as sla
from vedette_fleet.agents import enrolment
from vedette_fleet.agents.heartbeats import Heartbeats
from vedette_fleet.agents.liveness import Liveness
from vedette_fleet.agents.routes import routes as agents
from vedette_fleet.allowlist import changing
from vedette_fleet.allowlist.routes import routes as allowlist
from vedette_fleet.approvals import deciding
from vedette_fleet.approvals.routes import routes as approvals
from vedette_fleet.blocks import blocking
from vedette_fleet.blocks.routes import routes as blocks
from vedette_fleet.channels import sender
from vedette_fleet.channels.routes import routes as channels
from vedette_fleet.channels.store import SECRETS
from vedette_fleet.erasure.routes import routes as erasure
from vedette_fleet.evidence import reporting
from vedette_fleet.evidence.routes import routes as evidence
from vedette_fleet.exposures import matching
from vedette_fleet.exposures.routes import routes as exposures
from vedette_fleet.gate import FleetGate
from vedette_fleet.policies.routes import routes as policies
from vedette_fleet.rollups.store import roll_up
from vedette_fleet.settings import FleetSettings
from vedette_fleet.sharing.reports import ATTACKS_KEPT
from vedette_fleet.spared import publishing as spared
from vedette_fleet.stream.hub import Hub
from vedette_fleet.stream.routes import routes as stream
from vedette_fleet.threats import reading
from vedette_fleet.threats.routes import routes as threats
from vedette_fleet.updates.replica import IntelReplica
from vedette_fleet.updates.routes import routes as updates
from vedette_fleet.updates.serving import Updates
from vedette_runtime.limits.meter import HOUR
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


def wire(runtime: Runtime, settings: FleetSettings) -> None:
    count_minutes(runtime)
    db, liveness = runtime.db, Liveness(settings)
    bundles = Updates(db, runtime.follow(IntelReplica()), settings)
    runtime.gate = FleetGate(settings, db)
    runtime.provide(Heartbeats(db, settings), Hub(runtime, settings), bundles)
    runtime.owner.sections.append(enrolment.snapshot)
    sender.start(runtime, settings)

    runtime.every("liveness", liveness.period, liveness.sweep)
    runtime.limit_ahead("agents", "last_heartbeat")
    runtime.limit_ahead("uptime", "seen_at")
    runtime.limit_ahead("outages", "began")
    runtime.limit_ahead("outages", "ended")
    runtime.limit_ahead("bundle", "announced_at")
    runtime.every("remove abandoned agents", HOUR, liveness.remove_abandoned)
    runtime.every("end blocks", 1, blocking.expire)
    runtime.every("end allowlist entries", 1, changing.expire)
    runtime.every("lift allowlisted blocks", 1, changing.lift_pending)
    runtime.every("publish spared addresses", 1, spared.publish)
    runtime.every("match events to listings", 1, matching.match_arrivals)
    runtime.every("announce updates", 1, bundles.announce)
    runtime.every("forget removals", HOUR, bundles.forget_removals)
    runtime.every("expire approvals", 1, deciding.expire)
    runtime.every("roll up threats", 1, roll_up)
    kept = timedelta(days=settings.event_days)
    runtime.every("prune threats", HOUR, lambda tx: reading.prune(tx, kept))
    runtime.every("note pruning", HOUR, lambda tx: reporting.note_pruning(tx, kept))
    runtime.retain("approvals", "requested_at", kept, counted_by="org_id")
    runtime.retain("exposures", "found_at", kept, counted_by="org_id")
    runtime.retain("marked_exposures", "found_at", kept)
    # Agents learn of an end from its row, for as long as their version is known.
    blocks_kept = max(kept, timedelta(days=settings.log_days + 1))
    runtime.retain("blocks", "ended_at", blocks_kept, counted_by="org_id")
    runtime.retain("spared", "ended_at", timedelta(days=settings.log_days + 1))
    # It must outlast the events that it voids, and the agents that may not have heard of it.
    runtime.retain("unblockings", "at", max(kept, timedelta(days=settings.offline_days)))
    runtime.retain("sign_ins", "timestamp", kept)
    runtime.retain("mentioned", "seen_at", kept + timedelta(days=1))
    runtime.retain("attacks", "last_at", ATTACKS_KEPT)
    runtime.retain("alert_crossings", "above_until", timedelta(days=1))
    runtime.retain("outages", "ended", timedelta(days=settings.offline_days))


service = Service(
    "fleet",
    "Guard agents, their policies and events, and the live stream.",
    FleetSettings,
    [
        agents,
        threats,
        policies,
        blocks,
        allowlist,
        updates,
        approvals,
        exposures,
        channels,
        stream,
        evidence,
        erasure,
        sla,
    ],
    wire,
    secrets=SECRETS,
)
