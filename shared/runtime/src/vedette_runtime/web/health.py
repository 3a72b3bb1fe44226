"""The routes that operators and their tools call on every service."""

import hmac

from litestar import Router, get
from litestar.di import NamedDependency

from vedette_runtime.errors import Unavailable
from vedette_runtime.events import store
from vedette_runtime.runtime import Runtime
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import RoleGuard, requires
from vedette_runtime.web.responses import success
from vedette_schema.health import Following, Health, Readiness
from vedette_schema.wire import Success

_PROBE = {"any_query": True}


class _MetricsGuard(RoleGuard):
    """Also admits the metrics token, which is no credential."""

    def takes_for_itself(self, call: Call) -> bool:
        token = call.headers.get("authorization", "").partition(" ")[2].strip()
        expected = call.runtime.settings.metrics_token
        return bool(expected and hmac.compare_digest(token.encode(), expected.encode()))


@get("/health", guards=[requires("anyone")], opt=_PROBE)
async def health(runtime: NamedDependency[Runtime]) -> Success[Health]:
    """Say that the process is alive."""
    return success(Health(runtime.name, runtime.version))


@get("/ready", guards=[requires("anyone")], opt=_PROBE)
async def ready(runtime: NamedDependency[Runtime]) -> Success[Readiness]:
    """Answer 200 while the database does, and show the bus and the backlog.

    A replica that was told to stop answers 503, and serves its other routes a little longer.
    """
    if runtime.draining:
        raise Unavailable("This replica is stopping.")
    return success(await _readiness(runtime))


@get("/metrics", guards=[_MetricsGuard("operator")], media_type="text/plain; version=0.0.4")
async def metrics(runtime: NamedDependency[Runtime]) -> bytes:
    """Give Prometheus metrics, summed over the workers. The metrics token also opens this."""
    state = await _readiness(runtime)
    readings: list[tuple[str, str, float, str | None]] = [
        ("bus_connected", "Whether NATS is connected and works", state.bus == "connected", None),
        ("bus_stalled", "Whether NATS stores or delivers nothing", state.bus == "stalled", None),
        ("unpublished_events", "Log entries that wait for NATS", state.unpublished, None),
    ]
    for each in state.followers:
        readings += [
            ("parked_events", "Events that kept failing", each.parked, each.owner),
            ("follower_behind_seconds", "Time since level", each.behind_seconds, each.owner),
        ]
    return runtime.metrics.render(readings)


async def _readiness(runtime: Runtime) -> Readiness:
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


router = Router(
    "/", tags=["Operations"], opt={"rate": "free"}, route_handlers=[health, ready, metrics]
)
