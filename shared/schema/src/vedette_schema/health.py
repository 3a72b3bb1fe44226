"""What each service says of its own state."""

from typing import Literal

from vedette_schema.wire import Timestamp, Wire

BusState = Literal["connected", "stalled", "disconnected", "off"]


class Health(Wire):
    service: str
    version: str


class Following(Wire):
    owner: str
    current: bool
    behind_seconds: float
    position: int
    parked: int
    missed_from: Timestamp | None
    missed_until: Timestamp | None


class Readiness(Wire):
    database: str
    bus: BusState
    unpublished: int
    followers: list[Following]
