"""Keys made on the command line."""

from vedette_runtime.access import store
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential


class Keys:
    """Stores keys that work on this service alone. Account's subclass also publishes them."""

    async def grant(self, tx: Transaction, key: Credential) -> None:
        # Creating it would give it the default's trust, which account may have withheld.
        if not await store.has_followed_account(tx):
            await store.adopt_organisation(tx, key.org_id)
        await store.save_credentials(tx, [key])

    async def revoke(self, tx: Transaction, key: Credential) -> None:
        await store.delete_credentials(tx, [key.id])
