"""An empty Vedette. Each is a copy of one that has had its first start, which saves seconds."""

import atexit
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from tests.support.stack import running_stack


def empty_stack(folder, environment=None):
    # Unlike shutil, cp keeps PostgreSQL's ownership of its files.
    subprocess.run(["cp", "-a", _first_state(), folder], check=True)
    return running_stack(folder, environment=environment)


@cache
def _first_state() -> Path:
    folder = Path(mkdtemp(prefix="vedette-bench-"))
    atexit.register(shutil.rmtree, folder)
    with running_stack(folder) as stack:
        return stack.dir
