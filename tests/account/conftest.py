import subprocess
import sys

import pytest

from tests.support.samples import sign_up


@pytest.fixture
def guest(world):
    return world.account.using(None)


@pytest.fixture
def user(world):
    return sign_up(world)


@pytest.fixture
def command():
    """Runs vedette-account against a world's database, and returns what it printed."""

    def run(world, *arguments, stdin=None, **settings):
        result = subprocess.run(
            [sys.executable, "-m", "vedette_account", *arguments],
            env=world.environment("account", **settings),
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
