"""Fleet's wiring."""

from datetime import timedelta

from vedette_fleet.agents import enrolment
from vedette_fleet.agents.heartbeats import Heartbeats
from vedette_fleet.agents.routes import routes as agents
from vedette_fleet.gate import FleetGate
from vedette_fleet.settings import FleetSettings
from vedette_fleet.stream.hub import Hub
from vedette_fleet.stream.routes import routes as stream
from vedette_fleet.threats.routes import routes as threats
from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service


def wire(runtime: Runtime, settings: FleetSettings) -> None:
    runtime.gate = FleetGate(settings)
    runtime.provide(Heartbeats(runtime.db, settings), Hub(runtime, settings))
    runtime.owner.sections.append(enrolment.snapshot)
    runtime.retain("threats", "timestamp", timedelta(days=settings.event_days), counted_by="org_id")


service = Service(
    "fleet",
    "Guard agents, their policies and events, and the live stream.",
    FleetSettings,
    [agents, threats, stream],
    wire,
)
