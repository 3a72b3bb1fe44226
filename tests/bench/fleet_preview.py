"""How long a preview takes over a month of events, with the present policy run beside it.

The events are written by SQL, since the API dates each one's receipt. Half come in bursts of 50,
which the rules block, and half from 5,000 addresses that are too slow for them.
A hundredth of those addresses also sign in.
"""

import time

import msgspec
import uvloop

from tests.bench import database, fleet_agents
from tests.bench.quiet import wait_until_quiet
from tests.bench.report import check, under
from tests.bench.stacks import empty_stack
from vedette_schema import starter_rules

_BURST, _SLOW, _AGENTS = 50, 5000, 200
_EVENTS = f"""
INSERT INTO threats (id, org_id, agent_id, hostname, type, severity, details, timestamp,
    received_at, attacker)
SELECT 'evt_' || lpad(to_hex((date_part('epoch', at) * 1000)::bigint), 11, '0')
        || lpad(to_hex(n), 12, '0') || '000',
    'default', (%(agents)s::text[])[source %% {_AGENTS} + 1], 'host', 'brute_force', 'medium',
    jsonb_build_object('sourceIp', attacker, 'user', 'root', 'service', 'ssh'), at, at, attacker
FROM generate_series(%(first)s::int, %(last)s) n,
    LATERAL (SELECT CASE n %% 2 WHEN 0 THEN {_SLOW} + n / {2 * _BURST} ELSE n / 2 %% {_SLOW} END
        AS source, date_trunc('ms', now() - (%(count)s - n) * interval '2.5 s') AS at) drawn,
    LATERAL (SELECT host('45.0.0.0'::inet + source) AS attacker) named"""
_SIGN_INS = """
INSERT INTO sign_ins SELECT id, org_id, agent_id, hostname, attacker, 'root', 'ssh',
    timestamp, NULL, false FROM threats WHERE attacker::inet < '45.0.0.50'"""


def run(folder, quick):
    count = 50_000 if quick else 1_000_000
    present = msgspec.to_builtins(starter_rules.RULES)
    longer = [each | {"config": each["config"] | {"duration": "2d"}} for each in present]
    with empty_stack(folder) as stack, stack.client("fleet") as fleet:
        agents = [each.id for each in uvloop.run(fleet_agents.enrol(stack, _AGENTS))]
        database.in_halves(stack, "fleet", _EVENTS, range(count), count=count, agents=agents)
        with database.connect(stack, "fleet") as db:
            db.execute(_SIGN_INS)
            db.execute("VACUUM ANALYZE threats, sign_ins")
        form = {"name": "Starter", "org_id": "default"}
        fleet.post("/api/policy", json=form | {"rules": present}).raise_for_status()
        wait_until_quiet(stack)
        started = time.perf_counter()
        answer = fleet.post("/api/policy/preview", json=form | {"rules": longer}, timeout=300)
        seconds = time.perf_counter() - started
    totals, bursts = answer.raise_for_status().json()["data"]["totals"], count // (2 * _BURST)
    found = totals["events"], totals["addresses"], totals["changes"]["longer"]
    check(found == (count, bursts, bursts), f"the preview's totals are {totals}")
    yield under(f"A preview of the starter rules on {count:,} events", seconds, 10, unit="s")
