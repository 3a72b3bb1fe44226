"""Where an installed agent's parts are, and the programs that manage them."""

import shutil
import subprocess
from pathlib import Path

NAME = "vedette-agent"
HOME = Path("/opt/vedette-agent")
STAGED, PREVIOUS = HOME.with_suffix(".new"), HOME.with_suffix(".old")
COMMAND, LINK = HOME / "bin" / NAME, Path("/usr/local/bin") / NAME
CONFIG = Path("/etc/vedette-agent")
ENV, AUTHORITY, PARSERS = CONFIG / "env", CONFIG / "ca.pem", CONFIG / "parsers"
UNIT = Path("/etc/systemd/system/vedette-agent.service")
DROP_INS = UNIT.with_suffix(".service.d")
PRIVILEGES = DROP_INS / "vedette-agent-allow.conf"
STATE = Path("/var/lib/vedette-agent")


class Failed(Exception):
    """Its message is for the host's owner."""


def run(*command: str, check: bool = True) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if check and done.returncode:
        raise Failed(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout.strip()


def is_active() -> bool:
    return run("systemctl", "is-active", NAME, check=False) == "active"


def is_started() -> bool:
    """Whether it runs, or systemd is about to restart it."""
    return run("systemctl", "is-active", NAME, check=False) in ("active", "activating")


def stop() -> None:
    if UNIT.exists():
        run("systemctl", "daemon-reload")
        run("systemctl", "stop", NAME)


def delete(*paths: Path) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
