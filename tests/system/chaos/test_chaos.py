"""Faults under load, a wiped bus and restores. They share one deployment, which is slow to make."""

import signal
from functools import partial

import pytest

from tests.support.api import soon
from tests.support.proxy import running_proxy
from tests.system.chaos.checks import recovery, verify
from tests.system.chaos.deployment import deployed, freeze, kill, send, start
from tests.system.chaos.faults import CLOCK_STEP_SECONDS, KINDS, plan
from tests.system.chaos.rounds import fail_over, survive, warm_up, write_more
from tests.system.chaos.writers import Way, Writers
from vedette_local.topology import FOLLOWS, SERVICES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("chaos")) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def writers(deployment):
    writers = Writers(deployment)
    warm_up(deployment, writers)
    return writers


def head(deployment, name):
    return deployment.sql(name, "SELECT seq FROM log_head")[0][0]


def test_nothing_is_lost_or_doubled_through_a_fault_of_every_kind(deployment, writers):
    [faults] = plan(len(KINDS), seed=1)
    survive(deployment, writers, faults)
    # A restore needs the right time: see docs/operations/outages.md.
    deployment.set_clock_back(-CLOCK_STEP_SECONDS)
    assert writers.retried, "no client noticed a fault"


def test_a_rolling_restart_behind_nginx_fails_no_request(deployment, writers, tmp_path):
    writers.retried.clear()
    with (
        running_proxy(tmp_path, deployment.ports) as proxy,
        proxy.client("intel", keepalive=False) as client,
        # Without rest, so that requests arrive at every step of a shutdown.
        writers.writing(way=Way(client, lambda name: [proxy.urls[name]], pause=0)),
    ):
        for number in (0, 1):
            write_more(writers, 5)
            replicas = [pair[number] for pair in deployment.replicas.values()]
            proxy.take_out(*(pair[number] for pair in deployment.ports.values()))
            send([child.pid for child in replicas], signal.SIGTERM)
            for child in replicas:
                child.finish()
            start(replicas)
            for name in SERVICES:
                soon(partial(deployment.readiness, deployment.urls(name)[number]))
            proxy.take_out()
        recovery(deployment, writers)
    assert not writers.retried, [line for line in proxy.logs.splitlines() if '"503"' in line]
    verify(deployment, writers)


def test_all_agree_after_every_nats_node_has_lost_its_storage(deployment, writers):
    with writers.writing():
        write_more(writers, 2)
        kill(deployment.nodes)
        deployment.wipe_nats()
        write_more(writers, 5)
        start(deployment.nodes)
        recovery(deployment, writers)
    verify(deployment, writers)


def test_a_cluster_that_stays_stalled_is_renewed_once_all_agree_without_it(
    deployment, writers, capsys
):
    with writers.writing():
        freeze(deployment.nodes[1:])
        write_more(writers, 2)
        recovery(deployment, writers, renew_nats_after=0)
    assert "its storage is deleted" in capsys.readouterr().out
    verify(deployment, writers)


@pytest.mark.parametrize("name", SERVICES)
def test_all_agree_after_a_restore_whose_new_writes_pass_the_old_position(
    deployment, writers, name
):
    backup, counts = deployment.dump(name), writers.counts
    with writers.writing():
        write_more(writers, 2)
        recovery(deployment, writers)
    old_position = head(deployment, name)
    kill(deployment.replicas[name])
    deployment.restore(backup)
    writers.forget(name, since=counts)
    assert head(deployment, name) < old_position

    # Asleep, the followers never see the log while it is shorter than they remember.
    followers = [each for each in SERVICES if name in FOLLOWS[each]]
    asleep = freeze([child for each in followers for child in deployment.replicas[each]])
    try:
        start(deployment.replicas[name])
        with writers.writing(name):
            soon(lambda: writers.refused or head(deployment, name) > old_position)
            send(asleep, signal.SIGCONT)
            recovery(deployment, writers)
    finally:
        send(asleep, signal.SIGCONT)
    verify(deployment, writers)


def test_nothing_is_lost_or_doubled_when_the_standby_is_promoted(deployment, writers):
    writers.retried.clear()
    fail_over(deployment, writers)
    assert writers.retried, "no client noticed the failover"
