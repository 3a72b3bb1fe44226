import pytest

from tests.support.samples import sign_up


@pytest.fixture
def guest(world):
    return world.account.using(None)


@pytest.fixture
def user(world):
    return sign_up(world)
