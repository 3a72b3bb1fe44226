import os
import pty
import shlex
import subprocess
import sys

import pytest

from tests.support.api import soon
from tests.support.namespaces import require
from vedette_agent.installation import settings

OLD, NEW, OWNERS = "198.51.100.1", "198.51.100.2", "198.51.100.3"
FIND = "from vedette_agent.installation.session import ssh_address; print(ssh_address())"


@pytest.mark.parametrize(
    ("runs", "spared"),
    [
        ([((OWNERS,), OLD), ((), NEW)], [OWNERS, NEW]),
        ([((), OLD), ((), None)], [OLD]),
        ([((), OLD), ((), OLD), ((), NEW)], [NEW]),
        ([((OLD,), None), ((), OLD), ((), NEW)], [OLD, NEW]),
        ([((), OLD), ((OLD,), None), ((), NEW)], [OLD, NEW]),
    ],
)
def test_a_session_replaces_the_last_one_and_nothing_of_the_owners(
    tmp_path, monkeypatch, runs, spared
):
    monkeypatch.setattr(settings, "ENV", tmp_path / "env")
    for given, session in runs:
        held = settings.Settings()
        held.spare(given, session)
        settings.ENV.write_bytes(held.encode())
    assert settings.Settings().get("VEDETTE_AGENT_NEVER_BLOCK").split() == spared


@pytest.mark.slow
def test_in_a_reattached_tmux_the_live_session_is_found(tmp_path):
    require("tmux")
    tmux, found = ["tmux", "-f", "/dev/null", "-S", tmp_path / "socket"], tmp_path / "found"

    def session(address):
        return {"PATH": os.defpath, "TERM": "xterm", "SSH_CONNECTION": f"{address} 5 192.0.2.1 22"}

    job = f"read go; {shlex.join([sys.executable, '-c', FIND])} >{found}"
    subprocess.run([*tmux, "new", "-d", job], env=session(OLD), check=True)
    keyboard, terminal = pty.openpty()
    attach = ["setsid", "--ctty", *tmux, "attach"]
    client = subprocess.Popen(attach, env=session(NEW), stdin=terminal, stdout=terminal)
    try:
        soon(lambda: subprocess.check_output([*tmux, "list-clients"]))
        os.write(keyboard, b"\r")
        assert soon(lambda: found.exists() and found.read_text()) == f"{NEW}\n"
    finally:
        subprocess.run([*tmux, "kill-server"], capture_output=True)
        os.close(keyboard)
        os.close(terminal)
        client.wait()
