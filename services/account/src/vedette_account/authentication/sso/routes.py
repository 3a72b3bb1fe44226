from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_account.authentication.attempts.throttle import Throttle
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.sso import identities
from vedette_account.authentication.sso.admission import Admission, over
from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.providers import store as providers
from vedette_account.openid import flow
from vedette_account.openid.calls import ProviderCalls
from vedette_account.settings import AccountSettings
from vedette_runtime.access import tokens
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.access import DEFAULT_ORG
from vedette_schema.account import Session
from vedette_schema.sso import SsoRedirect, SsoReturn, SsoStart
from vedette_schema.wire import Success, decode, encode


@post("/api/auth/sso/start", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200)
async def start_sso(
    call: NamedDependency[Call],
    data: JSONBody[SsoStart],
    settings: NamedDependency[AccountSettings],
) -> Success[SsoRedirect]:
    """Begin a sign-in through an organisation's provider, by default that of `default`."""
    org_id = (data.org_id or DEFAULT_ORG).strip()
    if (provider := await providers.of(call.db, org_id)) is None:
        raise NotFound(f"No organisation with the id {org_id} has single sign-on.")
    ticket, redirect = tokens.new_token("sso"), flow.redirect_uri(org_id, settings)
    async with call.db.transaction() as tx:
        await challenges.add(tx, "sso redirect", ticket, data=org_id)
    url = flow.authorization_url(provider, ticket, redirect)
    return success(SsoRedirect(url, redirect, ticket))


@post("/api/auth/sso/finish", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200)
async def finish_sso(
    call: NamedDependency[Call],
    data: JSONBody[SsoReturn],
    settings: NamedDependency[AccountSettings],
    vault: NamedDependency[Vault],
    verifier: NamedDependency[PasswordVerifier],
    throttle: NamedDependency[Throttle],
) -> Success[Session]:
    """Finish that sign-in. On `password_required` or `totp_required`, send it again with those."""
    if named := await challenges.find(call.db, "sso identity", data.ticket, call.now):
        identity = decode(named.data, identities.Identity)
    else:
        identity = await _redeem(call, data, settings, vault)
    admission = Admission(call, identity, data, settings, vault)
    return success(await admission.sign_in(verifier, throttle))


async def _redeem(
    call: Call, data: SsoReturn, settings: AccountSettings, vault: Vault
) -> identities.Identity:
    """A code works once, so whom it names is kept for a while, in case more proof is needed."""
    async with call.db.transaction() as tx:
        begun = await challenges.spend(tx, "sso redirect", data.ticket)
    if (provider := await providers.of(call.db, begun.data) if begun else None) is None:
        raise over()
    org_id, code = provider.org_id, flow.code_in(data.url, provider, data.ticket)
    calls = ProviderCalls(await call.runtime.directory.organisation(org_id), settings)
    secret = vault.open(provider.sealed_secret, org_id) if provider.sealed_secret else None
    redemption = flow.Redemption(calls, provider, secret, data.ticket)
    claims = await redemption.claims(code, flow.redirect_uri(org_id, settings), call.now)
    identity = identities.from_claims(claims, provider)
    async with call.db.transaction() as tx:
        await challenges.add(tx, "sso identity", data.ticket, data=encode(identity).decode())
    return identity


router = Router("/", tags=["Single sign-on"], route_handlers=[start_sso, finish_sso])
