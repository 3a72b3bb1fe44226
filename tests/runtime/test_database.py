"""Outages, the log, jobs, retention and migrations."""

import psycopg
import pytest

from tests.runtime.probe import Noted, probe_service, probe_world
from tests.support import backends
from tests.support.api import soon
from tests.support.samples import together
from vedette_runtime.db import migrations, retention
from vedette_runtime.db.jobs import Job
from vedette_runtime.events import store as log
from vedette_schema.events import Audience
from vedette_schema.wire import encode

NOTE = {"name": "note"}


@pytest.mark.parametrize(
    ("fail", "mend"), [("stop", "start"), pytest.param("freeze", "thaw", marks=pytest.mark.slow)]
)
def test_an_outage_is_a_503_until_the_database_is_back(tmp_path, fail, mend):
    with backends.postgres() as postgres, probe_world(postgres, tmp_path) as world:
        api = world.fleet
        api.post("/notes", NOTE)
        getattr(postgres, fail)()
        try:
            # More than the pool holds, so that some wait for a connection.
            writes = [lambda: api.send("POST", "/notes", NOTE)] * 8
            for answer in together(*writes, lambda: api.send("GET", "/ready")):
                assert (answer.status_code, answer.json()["code"]) == (503, "unavailable")
                assert 1 <= int(answer.headers["retry-after"]) <= 5
            api.using(None).get("/health")
        finally:
            getattr(postgres, mend)()
        soon(lambda: api.post("/notes", NOTE))
        assert api.total("/api/audit-log") == 2


@pytest.mark.parametrize("tags", [0, 64])
def test_a_page_of_the_log_fits_in_a_message_of_nats(probe, tags):
    audience = Audience("default", tags=tuple(f"{n:0255}" for n in range(tags)))

    async def append(tx):
        for _ in range(700):
            tx.emit(Noted("note"), audience)
        return (await log.head(tx)).seq

    start = probe.transact("fleet", append)
    page = probe.transact("fleet", lambda tx: log.entries_after(tx, start))
    assert [each.seq - start for each in page] == list(range(1, 25 if tags else 601))  # 17 KB each
    assert len(encode(page)) < 512 * 1024


def test_the_log_has_no_gaps_and_rising_times_under_concurrent_writers(probe):
    apis = [probe.fleet, probe.start("fleet", probe_service())]
    [(start,)] = probe.sql("fleet", "SELECT seq FROM log_head")

    def write(api):
        for name in ["kept", "refused", "kept", "kept"]:
            api.send("POST", "/notes", {"name": name})
            probe.clock.advance(seconds=-1)

    together(*[lambda api=api: write(api) for api in apis * 4])
    rows = probe.sql("fleet", "SELECT seq, id, prev, at FROM log WHERE seq > %s ORDER BY 1", start)
    numbers, ids, earlier, times = zip(*rows, strict=True)
    assert list(numbers) == list(range(start + 1, start + 49))
    assert earlier[1:] == ids[:-1]
    assert list(times) == sorted(set(times))


def test_a_job_runs_once_a_period_among_two_workers_and_again_after_a_failure(probe):
    runs = []

    async def step(tx):
        runs.append(tx.now)
        await tx.execute("SELECT pg_sleep(0.1)")
        if len(runs) == 1:
            raise RuntimeError("the first run fails")
        return False

    probe.start("fleet", probe_service())
    workers = probe.workers["fleet"][-2:]
    jobs = [(worker, Job(worker.runtime.db, "probe", 3600, step)) for worker in workers]
    attempts = [lambda worker=worker, job=job: worker.run(job.run_if_due()) for worker, job in jobs]
    with pytest.raises(RuntimeError):
        attempts[0]()
    for expected in (2, 3):
        together(*attempts)
        together(*attempts)
        assert len(runs) == expected
        probe.clock.advance(minutes=61)


def test_old_rows_go_piece_by_piece_and_totals_follow(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "PIECE", 2)
    with probe_world(cluster, tmp_path, audit_days=30) as world:
        for key in "abcde":
            world.fleet.with_headers(idempotency_key=key).post("/notes", NOTE)
        world.clock.advance(days=8)
        soon(
            lambda: (
                world.sql("fleet", "SELECT 1 FROM log UNION ALL SELECT 1 FROM idempotency") == []
            )
        )
        world.fleet.post("/notes", {"name": "young"})
        assert world.fleet.total("/api/audit-log") == 6
        assert world.sql("fleet", "SELECT min(seq) FROM log") == [(11,)]
        world.clock.advance(days=23)
        soon(lambda: world.fleet.total("/api/audit-log") == 1)
        assert [entry["details"] for entry in world.fleet.get("/api/audit-log")] == ["young"]


def test_concurrent_starts_apply_each_migration_once(cluster):
    url = cluster.create_database()["intel"]
    applied = together(*[lambda: migrations.migrate(url, "intel")] * 4)
    assert sorted(applied) == [[], [], [], list(migrations.known("intel"))]


def test_a_migration_that_fails_leaves_nothing_behind(cluster, monkeypatch):
    url, scripts = cluster.create_database()["fleet"], migrations.known("fleet")
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "known", lambda _: scripts | {"bad.sql": "SELECT 1 / 0"})
        with pytest.raises(psycopg.errors.DivisionByZero):
            migrations.migrate(url, "fleet")
    assert migrations.migrate(url, "fleet") == list(scripts)
