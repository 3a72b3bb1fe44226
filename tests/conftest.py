import gc
import os
from contextlib import ExitStack

import pytest

from tests.support import backends
from tests.support.world import new_world
from vedette_account.authentication.passwords import hashing


@pytest.fixture(scope="session", autouse=True)
def real_argon2():
    """Makes hashing cheap in this process, and returns the real hasher for the test of its cost."""
    real = hashing._ARGON2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hashing, "_ARGON2", real.using(memory_cost=8, time_cost=1))
        yield real


@pytest.fixture(scope="session")
def cluster():
    with backends.postgres() as started:
        yield started


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    """All three services, shared by the tests of one file that need only values of their own.

    Kept for longer, it would make a test depend on the files that its process ran before, and
    its background work would cost more than starting another.
    """
    with new_world(cluster, tmp_path_factory.mktemp("world")) as shared:
        yield shared


@pytest.fixture
def make_world(cluster, tmp_path):
    """Makes an empty world, for a test that moves the clock, counts, or breaks something."""
    with ExitStack() as stack:
        yield lambda *services, **settings: stack.enter_context(
            new_world(cluster, tmp_path, *services, **settings)
        )


def pytest_xdist_auto_num_workers():
    """Tests spend about a third of their time waiting."""
    return min((os.cpu_count() or 1) * 3 // 2, 8)


def pytest_collection_finish():
    """Spares each later collection a scan of every module and test."""
    gc.freeze()
    gc.set_threshold(10_000)  # as in a service's own process


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides everything that tests need, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("VEDETTE_TEST_STRICT"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report
