"""What must hold once the faults are over."""

import math
import time
from collections import Counter
from typing import NamedTuple

from tests.support.api import soon
from tests.system.chaos.writers import OWNERS
from vedette_local.topology import FOLLOWS, SERVICES

PATIENCE_SECONDS = 90
STORED = {
    "threat": "SELECT value FROM sightings JOIN indicators i ON i.id = indicator_id"
    " WHERE source = 'test'",
    "agent": "SELECT hostname FROM agents",
    "event": "SELECT details->>'sourceIp' FROM threats",
    "policy": "SELECT name FROM policies",
    "key": "SELECT id FROM credentials",
}
SHARED_EVENTS = STORED["threat"].replace("'test'", "'guard-agent'")
_CREDENTIALS = "SELECT id, hash, role, org_id FROM credentials"
_LISTED = "SELECT id, value FROM {} WHERE listed"
# The owner and its query, then the follower and its query.
COPIES = [
    ("account", _CREDENTIALS, "intel", f"{_CREDENTIALS} WHERE copied"),
    ("account", _CREDENTIALS, "fleet", f"{_CREDENTIALS} WHERE copied"),
    ("intel", _LISTED.format("indicators"), "fleet", _LISTED.format("entries")),
    ("fleet", "SELECT id FROM agents", "intel", "SELECT id FROM agents WHERE NOT removed"),
]
# By service and counter, the rows that it counts and the key that it counts them by.
COUNTERS = {
    "account": {"audit": "org_id FROM audit"},
    "fleet": {
        "audit": "org_id FROM audit",
        "agents": "org_id FROM agents",
        "threats": "org_id FROM threats",
    },
    "intel": {
        "audit": "org_id FROM audit",
        "type": "type FROM indicators",
        "status": "status FROM indicators",
        "listed": "type FROM indicators WHERE listed",
        "sightings": "'' FROM sightings",
        "source": "source FROM sightings",
    },
}
SERVED_TOTALS = [
    ("fleet", "/api/agents", "agents"),
    ("fleet", "/api/threats", "threats"),
    ("fleet", "/api/policy", "policies"),
    ("intel", "/api/iocs", "indicators"),
    ("account", "/api/keys", "credentials"),
]


class Recovery(NamedTuple):
    """Seconds until all serve and agree, and until JetStream has every event too."""

    agreed: float
    published: float


def recovery(deployment, writers, renew_nats_after=math.inf):
    """Wait until all is well.

    If the bus alone is not after `renew_nats_after` seconds, take its storage for damaged.
    """
    began = time.monotonic()
    writers.finish()

    def wait(find_trouble):
        nonlocal renew_nats_after
        while trouble := find_trouble():
            waited = time.monotonic() - began
            assert waited < PATIENCE_SECONDS, f"no recovery: {trouble}"
            if waited > renew_nats_after and not _trouble(deployment, writers):
                print(f"NATS has not recovered ({trouble}), so its storage is deleted.", flush=True)
                deployment.renew_nats()
                renew_nats_after = math.inf
            time.sleep(0.2)
        return time.monotonic() - began

    return Recovery(
        wait(lambda: _trouble(deployment, writers) or _off_the_bus(deployment)),
        wait(lambda: _backlog(deployment)),
    )


def _off_the_bus(deployment):
    for name in SERVICES:
        for url in deployment.urls(name):
            if (deployment.readiness(url) or {}).get("bus") != "connected":
                return f"{name} is not on the bus"
    return None


def _backlog(deployment):
    for name in SERVICES:
        state = deployment.readiness(deployment.urls(name)[0])
        if not state or state["unpublished"]:
            return f"{name} has unpublished events"
    return None


def _trouble(deployment, writers):
    for child in deployment.children:
        assert child.running, child.describe_exit()
    if writers.busy:
        return "a write is not acknowledged"
    for name in SERVICES:
        for url in deployment.urls(name):
            if not (state := deployment.readiness(url)):
                return f"{name} is not ready"
            for follower in state["followers"]:
                if not follower["current"]:
                    return f"{name} has not heard from {follower['owner']}"
    # Intel's log grows as it follows fleet, so fleet's position in it is read last.
    for name in ("intel", "fleet"):
        for owner in FOLLOWS[name]:
            position = f"SELECT seq, id FROM positions WHERE owner = '{owner}'"
            head = "SELECT seq, id FROM log_head"
            if deployment.sql(name, position) != deployment.sql(owner, head):
                return f"{name} is behind {owner}"
    return None


def verify(deployment, writers):
    assert not writers.refused, writers.refused
    for kind, values in writers.acknowledged.items():
        stored = [value for (value,) in deployment.sql(OWNERS[kind], STORED[kind])]
        if kind == "key":  # one whose answer was lost is stored too
            stored = set(stored) & {*values, *writers.forgotten[kind]}
        _same(f"each {kind}", values, stored)
    shared = [value for (value,) in deployment.sql("intel", SHARED_EVENTS)]
    # Intel keeps the reports that fleet has lost in a restore.
    _same("events in intel", writers.acknowledged["event"] + writers.forgotten["event"], shared)
    for owner, original, follower, copy in COPIES:
        rows = deployment.sql(owner, original), deployment.sql(follower, copy)
        _same(f"{follower}'s copy of {owner}", *rows)
    for name in SERVICES:
        assert not deployment.sql(name, "SELECT error FROM parked"), f"{name} parked an event"
    _verify_totals(deployment)
    _verify_jobs(deployment)


def _verify_jobs(deployment):
    """Every job has run by the clock as it is now, and the frequent ones go on running."""
    since = deployment.now

    def running(name, frequent):
        ran = dict(deployment.sql(name, "SELECT name, extract(epoch FROM ran_at) FROM jobs"))
        return ran.get(frequent, 0) > since and max(ran.values()) <= deployment.now

    soon(lambda: running("intel", "expire indicators") and running("fleet", "end blocks"))


def _verify_totals(deployment):
    for name, counters in COUNTERS.items():
        for counter, rows in counters.items():
            # One statement, since reads are still being audited.
            [(kept, counted)] = deployment.sql(
                name,
                f"""SELECT (SELECT jsonb_object_agg(key, value) FROM counters
                            WHERE name = '{counter}' AND value <> 0),
                           (SELECT jsonb_object_agg(key, n) FROM (SELECT key, count(*) n
                            FROM (SELECT {rows}) found (key) GROUP BY key) counted)""",
            )
            assert counted, f"{name} has no {rows}"
            assert kept == counted, f"{name}'s {counter}: kept {kept}, counted {counted}"
    headers = {"Authorization": f"Bearer {deployment.token}"}
    for name, path, table in SERVED_TOTALS:
        [(counted,)] = deployment.sql(name, f"SELECT count(*) FROM {table}")
        for url in deployment.urls(name):
            answer = deployment.client.get(url + path, headers=headers, timeout=60)
            total = answer.raise_for_status().json()["pagination"]["total"]
            assert total == counted, f"{url}{path}: says {total}, counted {counted}"


def _same(what, expected, found):
    assert expected, f"{what}: there is nothing to compare"
    missing, extra = Counter(expected) - Counter(found), Counter(found) - Counter(expected)
    assert not missing, f"{what}: {missing.total()} missing, such as {list(missing)[:3]}"
    assert not extra, f"{what}: {extra.total()} too many, such as {list(extra)[:3]}"
