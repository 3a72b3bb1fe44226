"""Each service's environment: our defaults, then the user's settings, then the wiring."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from vedette_local.certificates import Certificate
from vedette_local.saved_secrets import derived_key

# What --open sets.
OPEN_DOORS = {
    "intel": {"VEDETTE_COMMUNITY": "open"},
    "account": {"VEDETTE_SIGNUP": "open", "VEDETTE_SIGNUPS_PER_HOUR": "0"},
}
_MOST_WORKERS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def workers_for(service: str, cores: int) -> int:
    """Half of the cores, since each busy worker keeps another busy with HTTP and PostgreSQL.

    Account is never busy, and its password hashing has threads of its own.
    """
    return 1 if service == "account" else min(max(cores // 2, 1), _MOST_WORKERS)


def defaults_for(
    service: str,
    *,
    open_doors: bool,
    secret_key: str,
    mail: Path,
    certificate: Certificate | None,
    first_key: str | None = None,
) -> dict[str, str]:
    """The evidence key is derived from `first_key`, so that key rotation does not change it."""
    defaults = dict(OPEN_DOORS.get(service, {})) if open_doors else {}
    defaults["VEDETTE_SECRET_KEY"] = secret_key
    defaults["VEDETTE_DRAIN_SECONDS"] = "0"  # no load balancer needs the notice
    if service == "account":
        defaults["VEDETTE_MAIL_DIR"] = str(mail)
    if service == "fleet":
        defaults["VEDETTE_EVIDENCE_KEY"] = derived_key(first_key or secret_key, "evidence")
    if certificate:
        defaults["VEDETTE_TLS_CERT"] = str(certificate.file)
        defaults["VEDETTE_TLS_KEY"] = str(certificate.key_file)
    return defaults


def layer(*layers: Mapping[str, str]) -> dict[str, str]:
    """Later layers win. A setting also displaces its `_FILE` twin, as having both is an error."""
    environment: dict[str, str] = {}
    for settings in layers:
        given = {k: v for k, v in settings.items() if v or not k.startswith("VEDETTE_")}
        displaced = {name.removesuffix("_FILE") for name in given}
        kept = {k: v for k, v in environment.items() if k.removesuffix("_FILE") not in displaced}
        environment = kept | given
    return environment


def value_of(name: str, environment: Mapping[str, str]) -> str:
    file = environment.get(f"{name}_FILE")
    return Path(file).read_text().strip() if file else environment.get(name, "")


def is_set(name: str, environment: Mapping[str, str]) -> bool:
    return bool(environment.get(name) or environment.get(f"{name}_FILE"))
