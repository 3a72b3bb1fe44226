import os
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.forks import run_forked
from tests.support.stack import VEDETTE, Stack
from tests.support.world import SERVICES, new_world
from vedette_client import Vedette
from vedette_local.folder import Folder


@pytest.fixture(scope="module")
def stack(cluster, tmp_path_factory):
    """A world as a client sees `vedette up`, which is ten times slower to start.

    The tests of one file share it, so each uses indicators and names of its own.
    """
    folder = tmp_path_factory.mktemp("stack")
    with new_world(cluster, folder, community="off") as world:
        stack = Stack(folder, None, (), {})
        stack.env = {f"VEDETTE_{name.upper()}_URL": world.workers[name][0].url for name in SERVICES}
        stack.env["VEDETTE_TOKEN"] = world.token
        stack.world = world
        stack.dir.mkdir()
        Folder(stack.dir).write_env(stack.env)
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
        # The stack is plain HTTP, and loading the system's certificates is slow.
        env = {"VEDETTE_DIR": str(stack.dir), "SSL_CERT_FILE": os.devnull, **variables}
        if stdin or stderr != subprocess.PIPE:
            streams = {"input": stdin, "stdout": subprocess.PIPE, "stderr": stderr}
            done = subprocess.run([VEDETTE, *arguments], cwd=tmp_path, env=env, **streams)
        else:
            done = run_forked(arguments, tmp_path, env)
        done.stdout, done.stderr = done.stdout.decode(), (done.stderr or b"").decode()
        assert "Traceback" not in done.stderr
        return done

    return run
