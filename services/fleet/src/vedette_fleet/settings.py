"""Fleet's settings."""

from typing import Annotated

from vedette_runtime.settings import MAX_DAYS, Settings, about


class FleetSettings(Settings, kw_only=True, frozen=True):
    port: Annotated[int, about("Port to listen on.", least=1, most=65535)] = 8443
    heartbeat_ms: Annotated[
        int, about("The heartbeat interval.", least=100, env="MANAGER_HEARTBEAT_TIMEOUT_MS")
    ] = 60_000
    agent_requests_per_minute: Annotated[
        int, about("Per agent and worker. Heartbeats are counted apart.", least=1)
    ] = 300
    max_events: Annotated[int, about("Events in a batch.", least=1, most=4000)] = 500
    max_tags: Annotated[int, about("Tags of an agent or a policy.", least=1)] = 64
    max_streams: Annotated[int, about("Open streams per worker.", least=1)] = 20_000
    max_streams_per_credential: Annotated[
        int, about("Per worker. A gateway has its organisation's machine limit.", least=1)
    ] = 20
    keepalive_seconds: Annotated[float, about("Between a stream's keepalives.", least=0.1)] = 30
    event_days: Annotated[int, about("How long events are kept.", least=1, most=MAX_DAYS)] = 90

    @property
    def heartbeat_seconds(self) -> float:
        """A whole number where it can be, for agents that read it as an integer."""
        seconds, rest = divmod(self.heartbeat_ms, 1000)
        return self.heartbeat_ms / 1000 if rest else seconds
