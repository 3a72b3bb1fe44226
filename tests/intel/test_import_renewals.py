"""A file that is imported again takes a short way, which must end where the long one does."""

import json
from collections import Counter

from tests.support.api import soon
from tests.support.histories import caller
from tests.support.samples import submit, threat
from vedette_intel.evidence.expiry import expire
from vedette_intel.intake.imports.renewals import renewal
from vedette_schema.events import IndicatorsChanged
from vedette_schema.wire import Timestamp

DAY = 86_400
ADDRESSES = [f"{first}.0.0.{last}" for first in (11, 25, 53) for last in range(1, 5)]
VALUES = [*ADDRESSES, "198.51.100.0/29", "a.example", "b.example", "http://c.example/a", "ab" * 32]
LIST = "\n".join(VALUES)
LOGGED = """SELECT jsonb_array_elements(body::jsonb->'changes') FROM log
            WHERE type = %s AND seq > %s ORDER BY 1"""
# All that an import writes, less the random ids.
STORED = {
    "indicators": "SELECT to_jsonb(t) - 'number' FROM indicators t",
    "claims": "SELECT to_jsonb(t) - 'origin' - 'reporter' FROM claims t",
    "counters": "SELECT name, key, value FROM counters WHERE name <> 'audit' AND value <> 0",
    "rollups": "SELECT to_jsonb(t) FROM rollups t",
    "members": "SELECT indicator_id FROM members",
    "relations": "SELECT to_jsonb(t) FROM relations t",
}


def history(world, start, monkeypatch):
    """Yields the answer to each import and what it logged, between changes that it must respect."""
    intel, now = world.intel, start
    claim_writer = world.runtime("intel").parts["recorder"].claims
    monkeypatch.setattr(world.clock, "seconds", lambda: now)
    dated = "indicator,last_seen,malware\n" + "".join(
        f"21.0.0.{n},{Timestamp.of(start - n // 2 * 4 * DAY)},Bot {n % 3}\n" for n in range(2, 10)
    )

    def load(body=LIST, api=intel, **query):
        [(head,)] = world.sql("intel", "SELECT seq FROM log_head")
        answer = api.post("/api/import", body, **{"name": "list", "campaign": "Heron"} | query)
        logged = world.sql("intel", LOGGED, IndicatorsChanged.NAME, head)
        return answer | {"id": None, "logged": logged}

    def later(days):
        nonlocal now
        now += days * DAY
        world.transact("intel", lambda tx: expire(tx, claim_writer))
        due = "SELECT 1 FROM indicators WHERE review_at <= %s"
        soon(lambda: not world.sql("intel", due, Timestamp.of(now)))

    yield load()
    later(2)
    yield load()
    submit(intel, threat(ADDRESSES[0]))
    intel.post("/api/retractions", {"value": ADDRESSES[1], "reason": "wrong"})
    later(1)
    load(ADDRESSES[2], name="another")
    load(ADDRESSES[3], name="marked", tlp="amber")
    load(ADDRESSES[4], api=caller(world, "analyst", "elsewhere"))
    for value in (ADDRESSES[5], "198.51.100.3"):
        intel.post("/api/allowlist", {"value": value, "reason": "ours"})
    intel.post("/api/pins", {"value": ADDRESSES[6], "reason": "for good"})
    soon(lambda: "198.51.100.2" in intel.blocklist())
    for days, query in [
        (1, {}),
        (1, {"severity": "low"}),
        (20, {}),  # the addresses have left the list
        (50, {}),  # and here they have expired
        (1, {"confidence": 1}),
        (1, {"severity": "critical", "category": "c2"}),
        (1, {"source": "renamed", "campaign": "Egret"}),
        (1, {"tlp": "green"}),
    ]:
        later(days)
        yield load(**query)
    yield load("\n".join([*VALUES, "new.example", "a.example"]))
    for historic in ("true", "true", "false", "false"):
        later(1)
        yield load(dated, name="dated", historic=historic)
    for name in ("list", "dated"):
        (own_id,) = (
            each["id"]
            for each in intel.get("/api/imports")
            if (each["name"], each["org_id"]) == (name, "default")
        )
        yield intel.delete(f"/api/imports/{own_id}")


def stored(world):
    return {
        name: Counter(json.dumps(row, sort_keys=True) for row in world.sql("intel", query))
        for name, query in STORED.items()
    }


def test_the_short_way_stores_and_answers_what_the_long_one_does(make_world, monkeypatch):
    short_way, renewed = renewal.renew, []

    async def counted(tx, builder, protection, stated):
        left = await short_way(tx, builder, protection, stated)
        renewed.append(len(stated) - len(left))
        return left

    async def skipped(tx, builder, protection, stated):
        return stated

    worlds = make_world("intel"), make_world("intel")
    start, seen = int(worlds[1].clock.seconds()) + 60, []
    for world, way in zip(worlds, (counted, skipped), strict=True):
        monkeypatch.setattr(renewal, "renew", way)
        seen.append([(answer, stored(world)) for answer in history(world, start, monkeypatch)])
    for step, ((answer, rows), (long_answer, long_rows)) in enumerate(zip(*seen, strict=True)):
        assert answer == long_answer, step
        for name in rows:
            extra, missing = rows[name] - long_rows[name], long_rows[name] - rows[name]
            assert not extra + missing, f"step {step}, {name}: {extra} instead of {missing}"
    # The second time, all but four: those reported by others too, and the retracted one.
    assert renewed[:2] == [len(VALUES), len(VALUES) - 4]
    assert renewed[-3:] == [8, 8, 8]
