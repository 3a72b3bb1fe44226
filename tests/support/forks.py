"""Runs `vedette` in a fork of a process that has done its imports, which are most of its cost."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from vedette_client.cli import main

_FORKS = multiprocessing.get_context("forkserver")
# Each fork imports the main program again, which is pytest. The verbs stay lazy, as for users.
_FORKS.set_forkserver_preload(["pytest", "httpcore", "vedette_client.cli", __name__])


def run_forked(arguments, cwd, env):
    """As `subprocess.run` with no input and both outputs captured."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        words = [os.fspath(each) for each in arguments]
        process = _FORKS.Process(target=_main, args=(words, cwd, env, outputs))
        process.start()
        process.join()
        captured = (each.read_bytes() for each in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *captured)


def _main(arguments, cwd, env, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    for descriptor, path in enumerate(outputs, 1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv = ["vedette", *arguments]
    main(prog_name="vedette")
