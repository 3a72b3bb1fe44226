"""The routes that operators and their tools call on every service."""

import hmac

from vedette_runtime.errors import Forbidden, Unauthorised
from vedette_runtime.events import store
from vedette_runtime.events.bus import BusState
from vedette_runtime.runtime import Runtime
from vedette_runtime.telemetry.metrics import Gauge
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_schema.wire import Timestamp, Wire

routes = Routes("Operations")
_PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"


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


@routes.get("/health", allow="anyone", rate="free")
async def health(runtime: Runtime) -> Health:
    """Say that the process is alive."""
    return Health(runtime.name, runtime.version)


@routes.get("/ready", allow="anyone", rate="free")
async def ready(runtime: Runtime) -> Readiness:
    """Answer 200 while the database does, and show the bus and the backlog."""
    followers = []
    for each in runtime.followers:
        progress = await store.progress(runtime.db, each.owner)
        followers.append(
            Following(
                each.owner,
                each.current,
                round(each.behind_seconds, 1),
                progress.position,
                progress.parked,
                progress.missed_from,
                progress.missed_until,
            )
        )
    # Asked with no bus too: it is then the only query that shows the database to be up.
    unpublished, bus = await store.unpublished(runtime.db), runtime.bus.state
    return Readiness("up", bus, 0 if bus == "off" else unpublished, followers)


@routes.get("/metrics", allow="operator", rate="free", own_check=True, produces=_PROMETHEUS)
async def metrics(call: Call, runtime: Runtime) -> Reply:
    """Give Prometheus metrics, summed over the workers. The metrics token also opens this."""
    token = call.headers.get("authorization", "").partition(" ")[2].strip()
    if not token:
        raise Unauthorised("An operator's credential or the metrics token is needed.")
    expected = runtime.settings.metrics_token or ""
    is_scraper = hmac.compare_digest(token.encode(), expected.encode())
    if not is_scraper and not (await runtime.directory.authenticate(token)).is_operator:
        raise Forbidden("This needs the role operator, or the metrics token.")
    state = await ready(runtime)
    gauges = [
        Gauge("bus_connected", "Whether NATS is connected and works", state.bus == "connected"),
        Gauge("bus_stalled", "Whether NATS stores or delivers nothing", state.bus == "stalled"),
        Gauge("unpublished_events", "Log entries that wait for NATS", state.unpublished),
    ]
    for each in state.followers:
        gauges += [
            Gauge("parked_events", "Events that kept failing", each.parked, each.owner),
            Gauge("follower_behind_seconds", "Time since level", each.behind_seconds, each.owner),
        ]
    return Reply(runtime.metrics.render(gauges), _PROMETHEUS)
