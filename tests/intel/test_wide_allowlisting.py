"""A very wide entry must be confirmed, and is applied in short transactions."""

import ipaddress
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.api import soon
from tests.support.histories import caller
from tests.support.samples import submit, threat, trap
from tests.support.world import new_world
from vedette_schema.indicators import indicator_id

RANGE = {"value": "198.18.0.0/15", "reason": "a partner", "confirm": True}
WAITING = """SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event = 'transactionid'"""


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    """Its own, since these entries would reach the values of other tests."""
    with new_world(cluster, tmp_path_factory.mktemp("wide"), "intel") as own:
        yield own


@pytest.mark.parametrize(
    ("value", "kind", "inside", "outside"),
    [
        ("203.0.0.0/8", "ip", ["203.0.113.1", "203.0.113.128/25", "203.0.113.2"], "192.0.2.1"),
        ("2001:db8::/31", "ip", ["2001:db8::1", "2001:db8::2", "2001:db8::3"], "192.0.2.2"),
        (
            "co.uk",
            "domain",
            ["a.example.co.uk", "b.example.co.uk", "c.example.co.uk"],
            "exampleco.uk",
        ),
    ],
)
def test_a_very_wide_entry_is_refused_with_its_effect_until_it_is_confirmed(
    world, intel, value, kind, inside, outside
):
    submit(intel, *(threat(each, kind) for each in [*inside[:2], outside]))
    submit(caller(world, "analyst", "others"), threat(inside[2], kind, tlp="amber"))
    form = {"value": value, "reason": "a slip"}
    error = intel.refused(400, "POST", "/api/allowlist", form)
    assert error["code"] == "confirmation_required"
    assert "would unlist 2 entries" in error["error"]
    assert intel.lookup(inside[0])["listed"]
    assert intel.post("/api/allowlist", form | {"confirm": True})["affected"] == 2
    assert set(intel.blocklist(kind)) & {*inside, outside} == {outside}


@pytest.mark.parametrize("value", ["198.51.0.0/16", "3fff::/32", "partner.co.uk"])
def test_one_organisations_space_needs_no_confirming(intel, value):
    entry = intel.post("/api/allowlist", {"value": value, "reason": "a partner"})
    intel.delete(f"/api/allowlist/{entry['id']}")


@pytest.fixture
def stalled(make_world):
    """A request to allowlist 600 addresses, which waits for a lock in its last batch."""
    world = make_world("intel", unprotect="special")
    values = [str(ipaddress.ip_address("198.18.0.0") + n) for n in range(600)]
    world.intel.post("/api/import", "\n".join(values))
    for attacker in sorted(values, key=indicator_id)[-3:]:
        world.intel.post("/api/trap-intel", trap(attacker=attacker, payloads=["ab" * 32]))
    with ThreadPoolExecutor() as pool, psycopg.connect(world.databases["intel"]) as holder:
        last = max(map(indicator_id, values))
        holder.execute("SELECT FROM intel.indicators WHERE id = %s FOR UPDATE", [last])
        request = pool.submit(world.intel.send, "POST", "/api/allowlist", RANGE)
        soon(lambda: bool(world.sql("intel", WAITING)))
        yield world, holder, request


def test_writers_go_on_meanwhile_and_the_answer_waits_for_the_last_batch(stalled):
    world, holder, request = stalled
    submit(world.intel, threat("203.0.113.5"), threat("198.19.0.1"))
    assert world.intel.lookup("198.19.0.1")["status"] == "whitelisted"
    assert not request.done()
    holder.rollback()
    assert request.result().json()["data"]["affected"] == 600
    assert world.intel.blocklist() == ["203.0.113.5"]


def test_an_entry_that_was_cut_short_is_finished_after_a_restart(stalled):
    world, holder, request = stalled
    world.sql("intel", f"SELECT pg_cancel_backend(pid) FROM ({WAITING}) waiting")
    assert request.result().status_code == 503
    holder.rollback()
    left = world.intel.blocklist()
    assert len(left) == 200  # the last batch
    submit(world.intel, *map(threat, left[:50]))  # judged by these, but left in their campaign
    assert world.intel.total("/api/campaigns") == 1
    world.stop()
    intel = world.start("intel", unprotect="special")
    world.clock.advance(seconds=11)
    soon(lambda: intel.blocklist() == [])
    soon(lambda: world.sql("intel", "SELECT id FROM rejudgings") == [])
    assert intel.get("/api/campaigns") == []
