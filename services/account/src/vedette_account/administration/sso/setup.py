"""Storing and removing a provider, without shutting the admins out. Hold `changes.lock`."""

from msgspec import UNSET

from vedette_account.identity.access import changes
from vedette_account.identity.providers import store
from vedette_account.identity.providers.store import Endpoints, Provider
from vedette_account.identity.sessions import store as sessions
from vedette_account.identity.users import store as users
from vedette_runtime.access.directory import Caller
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Conflict, Invalid
from vedette_schema.sso import SsoChange, SsoOptions
from vedette_schema.wire import narrow


async def save(
    tx: Transaction,
    caller: Caller,
    org_id: str,
    form: SsoChange,
    endpoints: Endpoints,
    vault: Vault,
) -> Provider:
    before = await store.of(tx, org_id)
    provider = Provider(org_id, narrow(form, SsoOptions), endpoints, None)
    is_same = before is not None and before.client == provider.client
    if form.client_secret is not UNSET:
        secret = (form.client_secret or "").strip()
        provider.sealed_secret = vault.seal(secret, org_id) if secret else None
    elif before and is_same:
        provider.sealed_secret = before.sealed_secret
    else:  # the stored secret must not be sent to another provider
        raise Invalid("clientSecret: is required for a new provider. Send null if it has none.")
    if before and not is_same:
        await remove(tx, caller, org_id)
    if form.only:
        await _close_other_ways(tx, caller, org_id)
    await store.save(tx, provider)
    return provider


async def _close_other_ways(tx: Transaction, caller: Caller, org_id: str) -> None:
    # An operator may prepare an organisation whose first admin is yet to come from the provider.
    if not caller.is_operator and not any(each.uses_sso for each in await users.admins(tx, org_id)):
        raise Conflict(
            "only: an admin must first sign in through this provider, to show that it works.",
            "last_admin",
        )
    await changes.revoke(tx, await sessions.opened(tx, org_id, by_sso=False))


async def remove(tx: Transaction, caller: Caller, org_id: str) -> None:
    admins = await users.admins(tx, org_id)
    if not caller.is_operator and admins and not any(a.password_hash or a.passkeys for a in admins):
        raise Conflict(
            "No admin could sign in without this provider. One must first add a passkey, or set "
            "a password with a reset mail.",
            "last_admin",
        )
    await store.delete(tx, org_id)
    await users.unlink_all(tx, org_id)
    await changes.revoke(tx, await sessions.opened(tx, org_id, by_sso=True))
