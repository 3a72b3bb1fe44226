"""Keys made on the command line."""

from vedette_runtime.access import store
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential


class Keys:
    """They work on this service alone. Account overrides this to publish its own."""

    async def grant(self, tx: Transaction, key: Credential) -> None:
        # Where account is in use, it may know the organisation and not trust it.
        if not await store.has_followed_account(tx):
            await store.adopt_organisation(tx, key.org_id)
        await store.save_credentials(tx, [key])

    async def revoke(self, tx: Transaction, key: Credential) -> None:
        await store.delete_credentials(tx, [key.id])
