from contextlib import closing

import pytest

from tests.agent.updates import update
from vedette_agent.blocking.protection import Protection
from vedette_agent.bundle import FILE, Bundle

DOMAINS = ["a.example", "b.example", "c.example"]


@pytest.fixture
def bundle(state):
    with closing(Bundle(state)) as bundle:
        bundle.apply(update("1", full=True, domains=DOMAINS[:2], sigma=["one", "two"]), None)
        yield bundle


def held(bundle):
    return sorted(bundle.listed("domain", DOMAINS)), [each.id for each in bundle.rules("sigma")]


def test_changes_are_applied_and_outlast_a_restart(state, bundle):
    change = update("2", domains=["c.example"], gone=["a.example"], dropped=["one"])
    bundle.apply(change, "1")

    assert bundle.revisions == {"sigma": 2, "domain": 2, "hash": 2}
    with closing(Bundle(state)) as restarted:
        assert held(restarted) == (["b.example", "c.example"], ["two"])
        assert not restarted.lags("2")
        assert restarted.listed("hash", DOMAINS) == set()


def test_a_full_update_replaces_everything(bundle):
    bundle.apply(update("2", full=True, domains=["c.example"]), "1")

    assert held(bundle) == (["c.example"], [])


def test_a_change_of_addresses_alone_reloads_and_writes_nothing(state, bundle):
    before = dict(bundle.revisions), (state.folder / FILE).read_bytes()
    bundle.apply(update("2", ips=["203.0.113.5"]), "1")

    assert (bundle.revisions, (state.folder / FILE).read_bytes()) == before


def test_it_keeps_in_step_with_the_blocks_across_restarts(state, bundle):
    changes = [
        update("1", full=True),
        update("2", ips=["203.0.113.5"]),
        update("3", domains=["c.example"]),
        update("4", ips=["203.0.113.6"]),
        update("5", sigma=["three"]),
    ]
    for change in changes:
        protection = Protection(state, set, [])
        protection.save()
        bundle.apply(change, protection.bundle_version)
        protection.apply_update(change)
        protection.save()
        assert not bundle.lags(protection.bundle_version)
    assert held(bundle) == (["c.example"], ["three"])

    protection.apply_update(update("6", gone=["c.example"]))
    assert bundle.lags(protection.bundle_version)


def test_after_a_missed_update_only_a_full_one_is_taken(bundle):
    bundle.apply(update("3", domains=["c.example"]), "2")

    assert (held(bundle)[0], bundle.lags("3")) == (DOMAINS[:2], True)


def test_a_damaged_file_is_told_of_and_fetched_again(state, health, bundle):
    bundle.close()
    (state.folder / FILE).write_bytes(b"no database" * 100)

    assert bundle.lags("1")
    assert FILE in " ".join(health.problems("state").values())
    bundle.apply(update("1", full=True, sigma=["one"]), None)
    assert held(bundle) == ([], ["one"])
