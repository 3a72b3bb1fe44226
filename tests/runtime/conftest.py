import pytest

from tests.runtime.probe import probe_world


@pytest.fixture(scope="module")
def probe(cluster, tmp_path_factory):
    origins = "https://portal.example.com"
    with probe_world(cluster, tmp_path_factory.mktemp("probe"), cors_origins=origins) as world:
        yield world
