"""Changes to credentials and organisations. Each is stored and published in one transaction."""

from vedette_account.identity.access import store
from vedette_domain.event_chunks import chunks
from vedette_runtime.access import store as access
from vedette_runtime.access.directory import Caller
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden, Unauthorised
from vedette_schema.access import Credential, Organisation, Role
from vedette_schema.events import (
    CredentialsGranted,
    CredentialsRevoked,
    Event,
    OrganisationsChanged,
)


async def lock(tx: Transaction) -> None:
    """Serialise all changes to users, their factors, their credentials and organisations.

    They are rare and short, so one lock is enough. Take it before reading what is to be changed.
    """
    await tx.lock("authority")


async def confirm(tx: Transaction, caller: Caller) -> None:
    """Take the lock, and check that the caller was not revoked or demoted while waiting for it."""
    await lock(tx)
    present = await store.credential(tx, caller.credential.id)
    if present is None:
        raise Unauthorised("The credential has been revoked.")
    if (present.role, present.org_id) != (caller.credential.role, caller.credential.org_id):
        raise Forbidden("Your role has just changed. Try again.")


def require_rank(caller: Caller, role: Role, action: str) -> None:
    if not caller.may(role):
        raise Forbidden(f"Nobody may {action} above their own role, and {role} is above yours.")


async def grant(tx: Transaction, credentials: list[Credential]) -> None:
    for chunk in chunks(credentials):
        await access.save_credentials(tx, chunk)
        tx.emit(CredentialsGranted(chunk))


async def revoke(tx: Transaction, ids: list[str]) -> None:
    for chunk in chunks(ids):
        await access.delete_credentials(tx, chunk)
        tx.emit(CredentialsRevoked(chunk))


async def save(tx: Transaction, org: Organisation) -> None:
    await access.save_organisations(tx, [org])
    tx.emit(OrganisationsChanged([org]))


async def adopt(tx: Transaction, org_id: str) -> None:
    """Create the organisation if it does not exist yet, as an operator may name any id."""
    if org := await access.adopt_organisation(tx, org_id):
        tx.emit(OrganisationsChanged([org]))


async def recount(tx: Transaction, org_id: str) -> None:
    """Update and publish the numbers of members, and of those who use two-factor."""
    tx.emit(OrganisationsChanged([await store.recount(tx, org_id)]))


async def snapshot_organisations(db: Queries, after: str) -> tuple[Event, str] | None:
    page = await store.organisations_after(db, after)
    return (OrganisationsChanged(page), page[-1].id) if page else None


async def snapshot_credentials(db: Queries, after: str) -> tuple[Event, str] | None:
    page = await store.credentials_after(db, after)
    return (CredentialsGranted(page), page[-1].id) if page else None
