"""Setting the clock back stops no work. Fleet's tests cover liveness, deliveries and updates."""

from datetime import timedelta
from functools import partial

import psycopg

from tests.runtime.probe import local_key, probe_world
from tests.support.api import soon, soon_passes
from tests.support.people import mails_to, tokens_in
from tests.support.samples import PASSWORD, sign_up
from tests.support.sources import PATH, listing, serving, settled
from vedette_runtime.db.clock_steps import bring_forward
from vedette_runtime.db.jobs import Job


def test_a_job_and_a_rate_limit_keep_their_periods(cluster, tmp_path):
    runs = []

    async def step(tx):
        runs.append(tx.now)
        return False

    with probe_world(cluster, tmp_path) as world:
        [worker] = world.workers["fleet"]
        job = Job(worker.runtime.db, "probe", 3600, step)
        for move, hours, expected in [("step", 0, 1), ("step", -48, 2), ("advance", 1.1, 3)]:
            getattr(world.clock, move)(hours=hours)
            worker.run(job.run_if_due())
            worker.run(job.run_if_due())
            assert len(runs) == expected

        limited = world.fleet.using(local_key(world, "viewer", rate_limit=1))
        for _ in range(2):
            assert limited.status("GET", "/address") == 200
            soon(lambda: limited.status("GET", "/address") == 429)
            world.clock.step(hours=-1)


def test_a_time_that_is_locked_is_brought_forward_once_it_is_free(make_world):
    world = make_world("account")
    db, ahead = world.runtime("account").db, world.clock.now() + timedelta(days=1)
    world.sql("account", "CREATE TABLE leases AS SELECT generate_series(1, 2) id, %s at", ahead)
    step = partial(bring_forward, clock=db.clock, table="leases", column="at", longest=timedelta(0))
    job, [worker] = Job(db, "probe", 3600, step), world.workers["account"]
    left = partial(world.sql, "account", "SELECT id FROM leases WHERE at = %s", ahead)
    with psycopg.connect(world.databases["account"]) as holder:
        holder.execute("SELECT FROM account.leases WHERE id = 2 FOR UPDATE")
        for _ in range(2):
            assert worker.run(job.run_if_due()) is True
            assert left() == [(2,)]
    assert worker.run(job.run_if_due()) is False
    assert left() == []


def test_a_subscription_is_fetched_though_a_dead_worker_holds_it(make_world):
    world = make_world("intel")
    with serving(listing(*range(10))) as source:
        subscription = world.intel.post(PATH, {"url": source.url})
        settled(world.intel, subscription)
        world.sql("intel", "UPDATE subscriptions SET running_until = %s", world.clock.now())
        source.body = listing(*range(12))
        world.clock.step(days=-30)
        soon(lambda: world.clock.advance(minutes=1) or len(world.intel.blocklist()) == 12)


def test_queued_mail_leaves_and_a_lockout_ends(make_world):
    world = make_world("account", failures_per_address=1)
    email, stranger = sign_up(world).email, world.account.using(None)
    stranger.refused(401, "POST", "/api/auth/login", {"email": email, "password": "wrong" * 3})
    right = {"email": email, "password": PASSWORD}
    stranger.refused(429, "POST", "/api/auth/login", right)
    queue = """INSERT INTO outbox (kind, email, about, queued_at, due_at)
               VALUES ('reset', %s, '', %s, %s)"""
    world.sql("account", queue, email, world.clock.now(), world.clock.now() + timedelta(seconds=30))
    world.clock.step(days=-30)

    def both():
        world.clock.advance(minutes=1)  # `soon` gives up within a day of these
        assert tokens_in(mails_to(world.mail, email), "rst")
        stranger.post("/api/auth/login", right)

    soon_passes(both)
