"""The random secrets of one folder, which stay the same between runs."""

import hmac
import json
from dataclasses import asdict, dataclass, field
from secrets import token_hex
from typing import Self

from vedette_local.cluster import major_version
from vedette_local.database import SUPERUSER
from vedette_local.errors import LocalError
from vedette_local.files import write_private
from vedette_local.folder import Folder
from vedette_local.topology import SERVICES


@dataclass(repr=False)
class Secrets:
    postgres: dict[str, str]
    nats: dict[str, str]
    secret_key: str
    admin_password: str
    token: str | None = None
    """The operator key. None until a first start has run to its end."""
    known_keys: list[str] = field(default_factory=list)
    """Every secret key that the folder has had or been given, oldest first, once it has two."""

    @property
    def first_key(self) -> str:
        return self.known_keys[0] if self.known_keys else self.secret_key

    def remember(self, keys: list[str]) -> None:
        """Keep every key for good, because stored data may still be encrypted with any."""
        known = list(dict.fromkeys([*self.known_keys, self.secret_key, *keys]))
        self.known_keys = known if len(known) > 1 else []

    @classmethod
    def generate(cls) -> Self:
        return cls(
            postgres={role: token_hex(24) for role in (SUPERUSER, *SERVICES)},
            nats={service: token_hex(24) for service in SERVICES},
            secret_key=token_hex(32),
            admin_password=token_hex(16),
        )

    def save(self, folder: Folder) -> None:
        write_private(folder.secrets, json.dumps(asdict(self), indent=2) + "\n")


def derived_key(secret_key: str, purpose: str) -> str:
    """Derived, so that every folder and backup has one. It does not reveal `secret_key`."""
    return hmac.digest(secret_key.encode(), f"vedette {purpose}".encode(), "sha256").hex()


def secrets_for(folder: Folder) -> Secrets:
    """New ones for a new cluster, saved before anything depends on them."""
    if major_version(folder.postgres) is None:
        secrets = Secrets.generate()
        secrets.save(folder)
        return secrets
    try:
        return Secrets(**json.loads(folder.secrets.read_text(encoding="utf-8")))
    except (FileNotFoundError, TypeError, ValueError) as error:
        raise LocalError(
            f"{folder.secrets} is missing or damaged, and it holds the database's passwords. "
            "Restore it, or start afresh in another folder with --dir."
        ) from error
