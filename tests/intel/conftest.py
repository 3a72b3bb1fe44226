import pytest


@pytest.fixture
def intel(world):
    return world.intel


@pytest.fixture
def alone(make_world):
    """An empty intel by itself, whose clock and totals belong to the test."""
    return make_world("intel")
