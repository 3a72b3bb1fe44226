"""Fetches CrowdSec, and configures its Local API to be as fast as it can."""

import json
import subprocess
import sys
from pathlib import Path

from tests.bench.report import CannotRun
from vedette_local.fetch import DONE
from vedette_local.programs import cache_folder

_PREFIX = cache_folder() / "crowdsec"


def program(name) -> Path:
    """From Debian's package, which is only unpacked, so that no install script starts a service."""
    if not (_PREFIX / DONE).exists():
        fetch = [sys.executable, "-Pm", "vedette_local.fetch", _PREFIX, "debian:crowdsec"]
        if subprocess.run(fetch, stdout=sys.stderr).returncode:
            raise CannotRun("Could not fetch Debian's crowdsec package, which needs apt-get.")
    return _PREFIX / "usr/bin" / name


def version() -> str | None:
    """None if it was never fetched."""
    if not (_PREFIX / DONE).exists():
        return None
    said = subprocess.run([program("crowdsec"), "-version"], capture_output=True, text=True)
    return (said.stdout + said.stderr).partition("version: ")[2].split()[0]


def configure(folder: Path, port: int, *, writers_overlap: bool) -> Path:
    """It has no access log, no metrics and no Central API.

    SQLite in WAL mode is its fastest store, and does not wait for the disk at each commit. Writes
    that overlap fail with "database is locked" unless they queue for one connection, which would
    slow its reads, so it has its usual pool wherever they do not.
    """
    config = {
        "common": {"log_media": "stdout", "log_level": "error", "working_dir": folder},
        "config_paths": {
            "config_dir": folder,
            "data_dir": folder,
            "hub_dir": folder,
            "index_path": folder / "index.json",
            "simulation_path": _PREFIX / "etc/crowdsec/simulation.yaml",
        },
        "db_config": {
            "type": "sqlite",
            "db_path": folder / "crowdsec.db",
            "use_wal": True,
            "max_open_conns": 1 if writers_overlap else 100,
            "log_level": "error",
            "flush": {"max_items": 10_000_000, "max_age": "7d"},
        },
        "api": {
            "client": {"credentials_path": folder / "credentials.yaml"},
            "server": {
                "listen_uri": f"127.0.0.1:{port}",
                "log_level": "error",
                "profiles_path": _PREFIX / "etc/crowdsec/profiles.yaml",
                "console_path": folder / "console.yaml",
            },
        },
        "prometheus": {"enabled": False},
    }
    folder.mkdir()
    kinds = ("parsers", "postoverflows", "scenarios", "collections")
    (folder / "index.json").write_text(json.dumps({kind: {} for kind in kinds}))
    (folder / "credentials.yaml").touch()
    (folder / "config.yaml").write_text(json.dumps(config, default=str))  # JSON is YAML.
    return folder / "config.yaml"


def cscli(config, *arguments):
    command = [program("cscli"), "-c", config, *arguments]
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if ran.returncode:
        raise CannotRun(f"cscli failed: {ran.stderr}")
