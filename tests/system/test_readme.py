"""The README's commands, as it gives them, in a fresh checkout."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.api import soon
from tests.support.backends import live_processes
from tests.support.proxy import program
from tests.support.stack import Stack, new_stack

pytestmark = pytest.mark.slow


def test_the_commands_do_what_the_readme_says(source, tmp_path, monkeypatch):
    program("curl")
    readme = (source / "README.md").read_text()
    start, *blocks = re.findall(r"^```sh\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)
    run, *others = (shlex.split(line, comments=True) for line in start.splitlines())
    assert others == [["make", "test"]]
    home = tmp_path / "some home"
    # They would pass on the arguments of the make that runs this test.
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    monkeypatch.chdir(source)
    monkeypatch.setattr(Stack, "command", run)

    def inline(beginning):
        return re.search(rf"`({re.escape(beginning)}[^`]*)`", readme)[1]

    def shell(script):
        """Another shell, which has run the line that loads `env`."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(home), "DIR": str(stack.dir)}
        command = ["bash", "-ec", f"{blocks[0].splitlines()[0]}\n{script}"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    with new_stack(tmp_path) as stack:
        stack.dir = home / ".local/share/vedette"
        stack.environment = {
            "PYTHON": sys.executable,
            "DIR": str(stack.dir),
            "PORT": str(stack.port),
        }
        stack.start()
        started = stack.pids()
        assert f"http://127.0.0.1:{stack.port + 3}" in stack.output
        assert str(stack.dir / "env") in stack.output

        printed = shell("".join(blocks))
        assert printed.startswith('{"ok":true')
        assert printed.endswith("203.0.113.5\n")

        (source / "list.txt").write_text("203.0.113.7\n")
        shell(inline(".venv/bin/vedette import").replace("FILE", "list.txt"))
        assert "block" in shell(inline("make demo"))
        with stack.client("intel") as intel:
            assert "203.0.113.7" in intel.get("/api/feeds/ip-blocklist").text.splitlines()
            assert intel.get("/api/campaigns").json()["data"]

    # The SIGTERM went to make.
    assert "Stopped" in stack.output
    assert (stack.dir / "postgres").is_dir()
    soon(lambda: not started & live_processes().keys())
