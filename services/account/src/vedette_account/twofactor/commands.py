"""`rotate-secrets`."""

import click

from vedette_account.app import service
from vedette_account.twofactor import store
from vedette_account.twofactor.vault import Vault
from vedette_runtime.cli.context import configured, in_transaction
from vedette_runtime.db.transaction import Transaction


@click.command("rotate-secrets")
def rotate_secrets() -> None:
    """Encrypt every two-factor secret again with VEDETTE_SECRET_KEY."""
    vault = Vault(configured(service))

    async def work(tx: Transaction) -> int:
        holders = await store.lock_holders(tx)
        for user in holders:
            secret = vault.open(user.totp_secret or b"", user.id)
            await store.reseal(tx, user, vault.seal(secret, user.id))
        return len(holders)

    count = in_transaction(service, work)
    click.echo(f"Encrypted {count} secrets. VEDETTE_OLD_SECRET_KEYS is no longer needed.")
