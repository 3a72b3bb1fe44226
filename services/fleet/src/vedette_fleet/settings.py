"""Fleet's settings."""

from typing import Annotated

from vedette_domain.agent_updates import BundleSettings
from vedette_runtime.settings import KIB, MAX_DAYS, BadSetting, about, check_ranges

_SHORTEST_KEY = 32


class FleetSettings(BundleSettings, kw_only=True, frozen=True):
    port: Annotated[int, about("Port to listen on.", least=1, most=65535)] = 8443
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
    max_rules: Annotated[int, about("Rules in a policy.", least=1)] = 500
    max_policy_bytes: Annotated[
        int, about("A policy's rules together, or an agent's overrides.", least=KIB)
    ] = 256 * KIB
    max_policies: Annotated[int, about("Versions per organisation.", least=1)] = 10_000
    max_allowlist_entries: Annotated[int, about("Made on fleet, per organisation.", least=1)] = (
        10_000
    )
    max_manual_blocks: Annotated[
        int, about("Blocks in force that no rule made, per organisation.", least=1)
    ] = 100_000
    max_host_blocks: Annotated[int, about("A host's own blocks in force.", least=1)] = 250_000
    max_evidence_reports: Annotated[int, about("Per organisation.", least=1)] = 10_000
    offline_days: Annotated[
        int, about("An agent that is silent for so long is removed.", least=1, most=MAX_DAYS)
    ] = 30
    agent_wheels: Annotated[
        str | None, about("A folder from `make agent-wheels`, for hosts of other platforms.")
    ] = None
    max_full_downloads: Annotated[
        int, about("Full updates under way, per organisation and worker.", least=1)
    ] = 16
    announce_seconds: Annotated[
        float, about("Least time between two `bundle_updated`.", least=0, most=86_400)
    ] = 30
    max_channels: Annotated[int, about("Channels per organisation.", least=1)] = 200
    channel_private_ranges: Annotated[
        tuple[str, ...],
        about("Private addresses and ranges that trusted organisations' channels may use."),
    ] = ()
    delivery_days: Annotated[
        int, about("How long a channel's deliveries are kept.", least=2, most=MAX_DAYS)
    ] = 30
    evidence_key: Annotated[
        str | None, about("Gives the keys that sign evidence. 32 or more random characters.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges("VEDETTE_CHANNEL_PRIVATE_RANGES", self.channel_private_ranges)
        if self.evidence_key and len(self.evidence_key) < _SHORTEST_KEY:
            raise BadSetting(f"VEDETTE_EVIDENCE_KEY: needs {_SHORTEST_KEY} or more characters")
