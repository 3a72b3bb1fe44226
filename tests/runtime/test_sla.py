import pytest

from tests.support.samples import sign_up
from vedette_domain.sla.counts import MinuteCounts
from vedette_schema.wire import Timestamp


def go_to(world, time):
    world.clock.advance(seconds=Timestamp.parse(time).timestamp() - world.clock.seconds())


def live(world, time, *statuses):
    """A worker answers these in a minute, and reports within it."""
    go_to(world, time)
    worker = world.workers["fleet"][0]
    for status in statuses:
        worker.runtime.part(MinuteCounts).note(status)
    worker.run(worker.runtime.part(MinuteCounts).report())


def outages(report):
    return [
        (o["start"][11:16], o["end"][11:16], o["minutes"], o["cause"]) for o in report["outages"]
    ]


def test_an_outage_shows_with_its_length_and_spends_the_budget(make_world):
    world = make_world("fleet", sla_target=99)
    world.stop()
    world.sql("fleet", "DELETE FROM service_minutes")
    go_to(world, "2090-01-31T23:40")
    world.start("fleet")
    world.fleet.get("/api/agents")
    world.fleet.get("/health")  # probes must not thin out the failures
    live(world, "2090-01-31T23:41", 200, 404, 429, 500)
    world.stop()
    go_to(world, "2090-01-31T23:57")
    world.start("fleet")
    live(world, "2090-01-31T23:57")
    live(world, "2090-01-31T23:58", 503, 503)
    live(world, "2090-01-31T23:59")
    live(world, "2090-02-01T00:02")

    january = world.fleet.get("/api/sla", month="2090-01")
    assert outages(january) == [
        ("23:42", "23:57", 15, "unreported"),
        ("23:58", "23:59", 1, "errors"),
    ]
    assert (january["minutes"], january["requests"], january["failures"]) == (20, 7, 3)
    assert (january["availability"], january["met"]) == (18.75, False)
    assert january["errorBudget"] == {"allowed": 0.2, "used": 16.25, "left": -16.05}

    february = world.fleet.get("/api/sla")
    assert outages(february) == [("00:00", "00:02", 2, "unreported")]
    assert february["errorBudget"] == {"allowed": 403.2, "used": 2, "left": 401.2}
    for month in ("2089-12", "2090-03"):
        world.fleet.refused(404, "GET", "/api/sla", month=month)


def test_a_minute_in_which_the_database_failed_is_down_and_keeps_its_counts(make_world):
    world = make_world("fleet")
    live(world, "2090-01-01T00:00")
    world.sql("fleet", "ALTER TABLE service_minutes RENAME TO away")
    with pytest.raises(Exception, match="service_minutes"):
        live(world, "2090-01-01T00:01", 200)
    go_to(world, "2090-01-01T00:02")
    world.sql("fleet", "ALTER TABLE away RENAME TO service_minutes")
    live(world, "2090-01-01T00:02")

    report = world.fleet.get("/api/sla")
    assert (outages(report), report["requests"]) == ([("00:01", "00:02", 1, "unreported")], 1)


@pytest.mark.parametrize("name", ["account", "intel", "fleet"])
def test_each_service_reports_to_the_tier_enterprise(world, name):
    api = getattr(world, name)
    assert api.get("/api/sla")["service"] == name
    assert "enterprise" in api.using(sign_up(world).token).refused(403, "GET", "/api/sla")["error"]
    assert "YYYY-MM" in api.refused(400, "GET", "/api/sla", month="2026-13")["error"]
