from urllib.parse import urlencode

from litestar import Router, delete, get, put
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_account.administration.sso import setup
from vedette_account.identity.access import changes
from vedette_account.identity.providers import store
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.users import accounts
from vedette_account.identity.users import store as users
from vedette_account.openid import flow
from vedette_account.openid.calls import ProviderCalls
from vedette_account.settings import AccountSettings
from vedette_runtime.access import store as access
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Forbidden, Invalid, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import InOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.sso import Sso, SsoChange
from vedette_schema.wire import Message, Success, encode

_IN_ORG = {"params": provide_query(InOrg)}


@get("/api/org/sso", guards=[requires("admin")], opt={"rate": "lookup"}, dependencies=_IN_ORG)
async def get_sso(
    call: NamedDependency[Call],
    params: NamedDependency[InOrg],
    settings: NamedDependency[AccountSettings],
) -> Success[Sso]:
    """Show your organisation's single sign-on. The client's secret is never shown."""
    return success(await _shown(call.db, _org_id(call, params), settings))


@put("/api/org/sso", guards=[requires("admin")], opt={"rate": "write"}, dependencies=_IN_ORG)
async def set_sso(
    call: NamedDependency[Call],
    params: NamedDependency[InOrg],
    data: JSONBody[SsoChange],
    settings: NamedDependency[AccountSettings],
    vault: NamedDependency[Vault],
) -> Success[Sso]:
    """Set the provider, whose discovery document is read now. Another one unlinks every member."""
    org_id = _org_id(call, params)
    if (org := await access.organisation(call.db, org_id)) is None:
        raise NotFound("No such organisation.")
    if "openid" not in data.scope.split():
        raise Invalid("scope: must include openid")
    async with call.db.transaction() as tx:
        await _admit(tx, call)
    data.issuer, data.client_id = data.issuer.strip().rstrip("/"), data.client_id.strip()
    before = await store.of(call.db, org_id)
    reopens = before is not None and before.options.only and not data.only
    # Passwords must be allowed again even while the provider is down.
    if before and reopens and before.client == (data.issuer, data.client_id):
        endpoints = before.endpoints
    else:
        endpoints = await flow.discover(ProviderCalls(org, settings), data.issuer)
    async with call.db.transaction() as tx:
        await _admit(tx, call)
        provider = await setup.save(tx, call.caller, org_id, data, endpoints, vault)
        call.audit(tx, "update", "sso", encode(provider.options).decode(), org_id)
        return success(await _shown(tx, org_id, settings))


@delete(
    "/api/org/sso",
    guards=[requires("admin")],
    opt={"rate": "write"},
    dependencies=_IN_ORG,
    status_code=200,
)
async def remove_sso(
    call: NamedDependency[Call], params: NamedDependency[InOrg]
) -> Success[Message]:
    """Remove the provider, and end the sessions that it opened. Passwords work again."""
    org_id = _org_id(call, params)
    async with call.db.transaction() as tx:
        await _admit(tx, call)
        if (provider := await store.of(tx, org_id)) is None:
            raise NotFound("The organisation has no single sign-on.")
        await setup.remove(tx, call.caller, org_id)
        call.audit(tx, "delete", "sso", provider.options.issuer, org_id)
    return success(Message("Single sign-on is removed."))


def _org_id(call: Call, params: InOrg) -> str:
    return call.scope(params.org_id) or call.caller.org.id


async def _admit(tx: Transaction, call: Call) -> None:
    """A provider makes admins, so setting one needs all that inviting one does."""
    await changes.confirm(tx, call.caller)
    if call.caller.credential.max_tlp:
        raise Forbidden("A key with a maxTlp cannot do this, because a member sees every marking.")
    await accounts.require_verified(tx, call.caller)
    await require_recent_sign_in(tx, call.caller)


async def _shown(db: Queries, org_id: str, settings: AccountSettings) -> Sso:
    provider = await store.of(db, org_id)
    return Sso(
        redirect_uri=flow.redirect_uri(org_id, settings),
        sign_in_url=f"{flow.portal(settings)}#/sso?{urlencode({'org': org_id})}",
        provider=provider.options if provider else None,
        linked_members=await users.count_linked(db, org_id),
    )


router = Router("/", tags=["Single sign-on"], route_handlers=[get_sso, set_sso, remove_sso])
