"""Fresh values and common requests."""

import ipaddress
import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

PASSWORD = "correct horse battery"
# Of one length, also in hexadecimal: no value is part of another, and they sort in the order made.
_numbers = itertools.count(0x21000)


def fresh(prefix="test"):
    return f"{prefix}-{next(_numbers)}"


def fresh_ip():
    """Behind a Teredo server kept for documentation, where rules count each address by itself."""
    return str(ipaddress.ip_address("2001:0:c000:201::") + next(_numbers))


def fresh_group():
    """Four digits of an IPv6 address."""
    return f"{next(_numbers) % 0x10000:04x}"


def fresh_hash():
    return f"{next(_numbers):064x}"


def ago(world, **span):
    return str(world.clock.now() - timedelta(**span))


def threat(value=None, kind="ip", **fields):
    return {"type": kind, "value": value or fresh_ip(), "source": "test"} | fields


def submit(intel, *threats):
    return intel.post("/api/threats", {"threats": threats})


def sign_up(world, **fields):
    """A signed-in user: without an invitation, the admin of a new, untrusted organisation."""
    form = {"email": f"{fresh('user')}@example.com", "name": "Test User", "password": PASSWORD}
    session = world.account.using(None).post("/api/auth/register", form | fields)
    token = session["token"]
    return SimpleNamespace(**session["user"], token=token, account=world.account.using(token))


def enrol(fleet, **fields):
    """A registered agent, whose `api` uses its own key."""
    host = {"hostname": fresh("host"), "os": "linux", "version": "1.0.0"}
    agent = fleet.post("/api/agents/register", host | fields)
    api = fleet.using(agent["agentKey"])
    return SimpleNamespace(**agent, api=api, path=f"/api/agents/{agent['id']}")


def brute_force(attacker, **fields):
    event = {"type": "brute_force", "severity": "high", "confidence": 0.9}
    return event | {"details": {"sourceIp": attacker}} | fields


def mistype(address, user="alice", **fields):
    """A failed sign-in, as vedette-agent reports it."""
    details = {"sourceIp": address, "user": user, "service": "ssh"}
    return {"type": "brute_force", "severity": "medium", "details": details} | fields


def sign_in(address, user="alice", service="ssh", **fields):
    details = {"clientIp": address, "user": user, "service": service}
    return {"type": "sign_in", "severity": "low", "details": details} | fields


def beat(agent, **host):
    """A heartbeat that tells of the host."""
    return agent.api.post(f"{agent.path}/heartbeat", {"host": host})


def act(agent, id="one", **fields):
    """Report an isolation, or what `fields` make of it."""
    action = {"id": id, "action": "isolate_host", "status": "active", "at": "2026-01-01"} | fields
    agent.api.post(f"{agent.path}/actions", {"actions": [action]})


def block_rule(fleet, **config):
    config = {"trigger": "brute_force", "scope": "fleet", "threshold": 3} | config
    rules = [{"type": "block_ip", "config": config}]
    return fleet.post("/api/policy", {"name": "Block", "rules": rules})


def report(agent, *events):
    return agent.api.post(f"{agent.path}/events", {"events": events})


def together(*calls):
    """Make the calls at the same time, and return their results in order."""
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def real_data(name):
    if not (folder := os.environ.get("VEDETTE_TEST_DATA")):
        pytest.skip("VEDETTE_TEST_DATA does not name the folder of real feeds and logs")
    return Path(folder) / name


def trap(*commands, attacker=None, **fields):
    ran = [{"action": "command_executed", "data": {"command": each}} for each in commands]
    return {
        "trapId": "trap-1",
        "attackerIp": attacker or fresh_ip(),
        "honeypotType": "ssh",
        "interactions": [{"action": "login_attempt", "data": {"username": "root"}}, *ran],
    } | fields


def misp(title, value, tags=(), attribute=None, **fields):
    """An event with one address."""
    attributes = [{"type": "ip-dst", "value": value, "to_ids": True} | (attribute or {})]
    event = {"info": title, "Tag": [{"name": tag} for tag in tags], "Attribute": attributes}
    return json.dumps({"Event": event | fields})
