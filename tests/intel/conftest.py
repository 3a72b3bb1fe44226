import pytest

from tests.support.airgap import KEYS
from tests.support.world import new_world


@pytest.fixture
def intel(world):
    return world.intel


@pytest.fixture
def alone(make_world):
    """An empty intel by itself, whose clock and totals belong to the test."""
    return make_world("intel")


@pytest.fixture(scope="module")
def prompt_fetches():
    """For a file whose tests would otherwise wait up to a second for each fetch to begin."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vedette_intel.app.SYNC_POLL_SECONDS", 0.05)
        yield


@pytest.fixture(scope="module")
def sides(cluster, tmp_path_factory):
    """The worlds outside and inside an air gap."""
    folder = tmp_path_factory.mktemp("airgap")
    with (
        new_world(cluster, folder, "account", "intel", **KEYS) as outer,
        new_world(cluster, folder, "intel", **KEYS, max_airgap_bytes=50_000) as inner,
    ):
        yield outer, inner


@pytest.fixture
def outside(sides):
    return sides[0].intel


@pytest.fixture
def inside(sides):
    return sides[1].intel
