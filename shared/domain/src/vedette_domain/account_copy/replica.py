"""Applies account's events to the local credentials and organisations."""

from collections.abc import Sequence

from vedette_domain.account_copy.store import delete_copies
from vedette_runtime.access import store
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.events.replica import Replica
from vedette_schema.events import (
    CredentialsGranted,
    CredentialsRevoked,
    Event,
    OrganisationsChanged,
)


class AccountReplica(Replica):
    OWNER = "account"
    EVENTS = (CredentialsGranted, CredentialsRevoked, OrganisationsChanged)
    # None may be skipped, since each kind can take away a key, a role or an organisation's trust.
    PARKS = False

    async def apply(self, tx: Transaction, events: Sequence[Event]) -> None:
        for event in events:
            match event:
                case CredentialsGranted():
                    await store.save_credentials(tx, event.credentials, copied=True)
                case CredentialsRevoked():
                    await store.delete_credentials(tx, event.ids)
                case OrganisationsChanged():
                    await store.save_organisations(tx, event.organisations, copied=True)

    async def clear(self, tx: Transaction) -> None:
        await delete_copies(tx)
