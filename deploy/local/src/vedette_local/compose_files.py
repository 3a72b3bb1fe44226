"""The secrets that compose.yaml mounts."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from secrets import token_hex

from vedette_local import certificates
from vedette_local.database import DATABASE, SUPERUSER
from vedette_local.errors import LocalError
from vedette_local.files import write_private
from vedette_local.nats_config import nats_config, nats_urls
from vedette_local.origins import origins
from vedette_local.provisioning import role_name, role_statements, schema_statements
from vedette_local.saved_secrets import Secrets, derived_key
from vedette_local.topology import SERVICES

LOOPBACK_NAMES = ("localhost", "127.0.0.1")


def prepare(folder: Path, names: Sequence[str] = ()) -> Secrets:
    """Write what is missing. `names` asks for a new certificate that has them."""
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    secrets = _kept_or_new(folder)
    for name, text in _mounted(secrets).items():
        # A release may add subjects to NATS's permissions. The rest is the operator's to change.
        if name == "nats.conf" or not (folder / name).exists():
            write_private(folder / name, text)
        # Compose mounts a file with its mode, and each container has another user.
        # On the host, the folder's mode keeps others out.
        (folder / name).chmod(0o644)
    (folder / "settings.env").touch(0o600)
    if names or not (folder / "tls/server.pem").exists():
        certificates.issue(folder / "tls", [*names, *LOOPBACK_NAMES])
    write_private(folder / "console.env", _console_settings(folder / "tls/server.pem"))
    trust = certificates.trust(certificates.files_in(folder / "tls"))
    (folder / "trust.json").write_text(json.dumps(trust))
    (folder / "trust.json").chmod(0o644)
    return secrets


def save(folder: Path, secrets: Secrets) -> None:
    write_private(folder / "secrets.json", json.dumps(asdict(secrets), indent=2) + "\n")


def _console_settings(certificate: Path) -> str:
    found = origins("https", dict.fromkeys(certificates.names_in(certificate)), 443)
    portal = found[0] if found else ""
    return f"VEDETTE_CORS_ORIGINS={','.join(found)}\nVEDETTE_PORTAL_URL={portal}\n"


def _kept_or_new(folder: Path) -> Secrets:
    file = folder / "secrets.json"
    if not file.exists() and not (folder / "provision.sql").exists():
        save(folder, Secrets.generate())
    try:
        return Secrets(**json.loads(file.read_text(encoding="utf-8")))
    except (FileNotFoundError, TypeError, ValueError) as error:
        raise LocalError(f"{file} is missing or damaged. Restore it from a backup.") from error


def _mounted(secrets: Secrets) -> dict[str, str]:
    statements = [*role_statements(secrets.postgres), *schema_statements(DATABASE)]
    files = {
        "postgres_password": secrets.postgres[SUPERUSER],
        "provision.sql": "".join(f"{each.as_string()};\n" for each in statements),
        "nats.conf": nats_config(secrets.nats, host="0.0.0.0", port=4222, store="/data"),
        "secret_key": secrets.secret_key,
        "evidence_key": derived_key(secrets.secret_key, "evidence"),
        "intel_secret_key": derived_key(secrets.secret_key, "intel"),
        "fleet_secret_key": derived_key(secrets.secret_key, "fleet"),
        "metrics_token": token_hex(32),
    }
    bus = nats_urls(secrets.nats, host="nats", port=4222)
    for service in SERVICES:
        login = f"{role_name(service)}:{secrets.postgres[service]}"
        files[f"{service}_database_url"] = f"postgresql://{login}@postgres:5432/{DATABASE}"
        files[f"{service}_nats_url"] = bus[service]
    return files
