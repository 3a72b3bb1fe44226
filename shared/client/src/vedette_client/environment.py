"""Where Vedette is, and the token for it: from the environment, or from `vedette up`'s folder."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

URL_VARIABLES = ("VEDETTE_INTEL_URL", "VEDETTE_FLEET_URL", "VEDETTE_ACCOUNT_URL")


@dataclass(frozen=True)
class Environment:
    intel_url: str | None = None
    fleet_url: str | None = None
    account_url: str | None = None
    token: str | None = field(default=None, repr=False)
    ca_file: str | None = None


def default_dir() -> Path:
    """The folder in which `vedette up` keeps its state unless told otherwise."""
    if chosen := os.environ.get("VEDETTE_DIR"):
        return Path(chosen).expanduser()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return Path("/var/lib/vedette")
    if data_home := os.environ.get("XDG_DATA_HOME"):
        return Path(data_home) / "vedette"
    return Path.home() / ".local/share/vedette"


def read_environment() -> Environment:
    """The `VEDETTE_*` variables, completed from the default folder's `env`."""
    values = {name: value for name, value in os.environ.items() if value}
    saved = read_env_file(default_dir() / "env")
    # The folder's token belongs to the folder's services and must not be sent to any other.
    if _names_no_other_deployment(values, saved):
        values = saved | values
    return Environment(
        intel_url=values.get("VEDETTE_INTEL_URL"),
        fleet_url=values.get("VEDETTE_FLEET_URL"),
        account_url=values.get("VEDETTE_ACCOUNT_URL"),
        token=values.get("VEDETTE_TOKEN"),
        ca_file=values.get("VEDETTE_CA_FILE"),
    )


def read_env_file(path: Path) -> dict[str, str]:
    """The `export NAME=value` lines of a file; nothing if it is missing or unreadable."""
    try:
        words = shlex.split(path.read_text(encoding="utf-8"), comments=True)
    except (OSError, ValueError):
        return {}
    assignments = (word.partition("=") for word in words)
    return {name: value for name, _, value in assignments if value}


def _names_no_other_deployment(values: Mapping[str, str], saved: Mapping[str, str]) -> bool:
    return all(
        values[name].rstrip("/") == saved.get(name, "").rstrip("/")
        for name in URL_VARIABLES
        if name in values
    )
