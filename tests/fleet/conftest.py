import pytest

from tests.support.samples import fresh


@pytest.fixture
def org():
    return fresh("org")


@pytest.fixture
def fleet(world, org):
    """As the admin of a new organisation, which is trusted and shares intel."""
    return world.fleet.using(world.key("admin", org_id=org))
