"""What each plain ASGI route gains over the same handler under Litestar. It must be a quarter."""

from functools import partial

from tests.bench.addresses import addresses, unknown
from tests.bench.fleet_writes import beat
from tests.bench.intel import BLOCKLIST
from tests.bench.intel_lookups import EACH_IN_TURN, LOOKUP
from tests.bench.load import wrk
from tests.bench.report import at_least
from tests.bench.runs import alternate
from tests.support.backends import postgres
from tests.support.samples import enrol
from tests.support.serving import serving
from tests.support.world import new_world


def run(folder, quick):
    known, seconds = addresses(0, 2_000 if quick else 20_000), 1
    paths, keys = folder / "paths", folder / "agents"
    pairs = zip(known, unknown(len(known)), strict=True)
    paths.write_text("".join(f"{LOOKUP}{value}\n" for pair in pairs for value in pair))
    with (
        postgres() as cluster,
        new_world(
            cluster, folder, "intel", "fleet", with_bus=False, agent_requests_per_minute=10**6
        ) as world,
    ):
        world.intel.post("/api/import", "\n".join(known))
        agents = [enrol(world.fleet) for _ in range(300)]
        keys.write_text("".join(f"{agent.id} {agent.agentKey}\n" for agent in agents))
        operator = world.intel.headers
        world.stop()

        def look_up(url, api, headers):
            options = {"headers": operator | headers, "script": EACH_IN_TURN, "arguments": [paths]}
            return wrk(url, connections=16, seconds=seconds, **options).rate

        def revalidate(url, api, headers):
            held = (
                operator | headers | {"If-None-Match": api.send("GET", BLOCKLIST).headers["etag"]}
            )
            return wrk(
                url + BLOCKLIST, connections=16, seconds=seconds, headers=held, status=304
            ).rate

        for work, name, measure in [
            ("Lookup", "intel", look_up),
            ("Blocklist, answered 304", "intel", revalidate),
            ("Heartbeat", "fleet", lambda url, api, headers: beat(url, keys, seconds, headers)),
        ]:
            with serving(world, name, folder / name) as server:
                run = partial(measure, f"http://127.0.0.1:{server.port}", server.api)
                # An origin sends a request through Litestar. No CORS is set up here to add to that.
                rates = alternate(
                    partial(run, {}),
                    partial(run, {"Origin": "https://portal.example"}),
                    rounds=1 if quick else 3,
                )
            yield at_least(f"{work}, as plain ASGI", *rates, 1.25, unit="/s", against="a handler")
