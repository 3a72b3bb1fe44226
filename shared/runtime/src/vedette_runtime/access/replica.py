"""The copy of account's credentials and organisations that intel and fleet keep."""

from collections.abc import Sequence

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
    PARKS = False  # each kind can take power away: a key, a role or an organisation's trust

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
        await store.delete_copies(tx)
