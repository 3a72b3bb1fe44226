import subprocess
from contextlib import ExitStack

import pytest

from tests.support.stack import VEDETTE, running_stack
from vedette_client import Vedette


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Shared, so each test uses indicators and names of its own."""
    with running_stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


@pytest.fixture
def connect(stack):
    """Makes clients of the stack, with the operator's key unless told otherwise."""
    defaults = {f"{name}_url": stack.url(name) for name in ("intel", "fleet", "account")}
    defaults["token"] = stack.token
    with ExitStack() as clients:
        yield lambda **options: clients.enter_context(Vedette(**defaults | options))


@pytest.fixture
def vedette(connect):
    return connect()


@pytest.fixture
def run(stack, tmp_path):
    """Runs `vedette` in `tmp_path`, finding the stack as a user does: through its folder."""

    def run(*arguments, stdin=b"", stderr=subprocess.PIPE, **variables):
        done = subprocess.run(
            [VEDETTE, *arguments],
            cwd=tmp_path,
            env={"VEDETTE_DIR": str(stack.dir), **variables},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
        done.stdout, done.stderr = done.stdout.decode(), (done.stderr or b"").decode()
        assert "Traceback" not in done.stderr
        return done

    return run
