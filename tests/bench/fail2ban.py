"""The other peer for logs: fail2ban's server. It looks up no name, and its bans do nothing."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.bench.report import CannotRun
from tests.support.api import soon

_SERVER = "fail2ban-server"
_FILTERS = Path("/etc/fail2ban/filter.d")
# It keeps no database. `allowipv6 = auto` and `ignoreself` would look up the host's own name.
_SETTINGS = """
[Definition]
loglevel = INFO
logtarget = {home}/output.log
syslogsocket = auto
socket = {home}/socket
pidfile = {home}/pid
dbfile = None
dbpurgeage = 1d
allowipv6 = yes
"""
# Each jail reads all of its log, so it is fastest with one for each.
_JAILS = """
[DEFAULT]
enabled = true
backend = polling
usedns = no
ignoreself = false
maxretry = 5
findtime = 10m
bantime = 4h
logencoding = utf-8
action =

[sshd]
filter = sshd
logpath = {sshd}

[nginx-botsearch]
filter = nginx-botsearch
logpath = {nginx}
"""


def version() -> str | None:
    """None if it is not installed."""
    if not shutil.which(_SERVER):
        return None
    return subprocess.check_output([_SERVER, "-V"], text=True).strip()


@contextmanager
def running_fail2ban(folder: Path, *, sshd: Path, nginx: Path):
    """Yields its process id and its own log."""
    if not shutil.which(_SERVER):
        raise CannotRun("The benchmark needs fail2ban. On Debian: sudo apt install fail2ban")
    home = folder / "fail2ban"
    shutil.copytree(_FILTERS, home / "filter.d")
    (home / "fail2ban.conf").write_text(_SETTINGS.format(home=home))
    (home / "jail.conf").write_text(_JAILS.format(sshd=sshd, nginx=nginx))
    (log := home / "output.log").touch()
    command = [_SERVER, "-c", home, "-f", "start"]
    with (
        log.open("a") as said,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=said, stderr=said) as server,
    ):
        try:
            soon(lambda: server.poll() is not None or log.read_text().count("' started") == 2)
            if server.poll() is not None:
                raise CannotRun(f"fail2ban ended: {log.read_text()}")
            yield server.pid, log
        finally:
            server.terminate()
