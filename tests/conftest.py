import gc
import os
from contextlib import ExitStack

import pytest

from tests.support import backends
from tests.support.world import new_world


@pytest.fixture(scope="session")
def cluster():
    with backends.postgres() as started:
        yield started


@pytest.fixture(scope="session")
def world(cluster, tmp_path_factory):
    """All three services, shared by the tests that need only values of their own."""
    with new_world(cluster, tmp_path_factory.mktemp("world")) as shared:
        yield shared


@pytest.fixture
def make_world(cluster, tmp_path):
    """Makes an empty world, for a test that moves the clock, counts, or breaks something."""
    with ExitStack() as stack:
        yield lambda *services, **settings: stack.enter_context(
            new_world(cluster, tmp_path, *services, **settings)
        )


def pytest_collection_finish():
    """Spares each later collection a scan of every module and test."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides everything that tests need, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("VEDETTE_TEST_STRICT"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report
