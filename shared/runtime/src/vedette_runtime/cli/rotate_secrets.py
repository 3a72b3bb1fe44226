"""`rotate-secrets`."""

from typing import Any

import click

from vedette_runtime.cli.context import configured, in_transaction
from vedette_runtime.encryption.rotation import rotate
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.service import Service


@click.command("rotate-secrets")
@click.pass_obj
def rotate_secrets(service: Service[Any]) -> None:
    """Encrypt every stored secret again with VEDETTE_SECRET_KEY."""
    assert service.secrets
    vault = Vault(configured(service), service.secrets)
    count = in_transaction(service, lambda tx: rotate(tx, vault))
    click.echo(f"Encrypted {count} secrets. VEDETTE_OLD_SECRET_KEYS is no longer needed.")
