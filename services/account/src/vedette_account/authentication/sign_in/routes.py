from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.authentication.guards import ANY_SESSION
from vedette_account.authentication.passkeys import ceremonies
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.sign_in import second_factor, signup
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credential
from vedette_account.identity.sessions import store
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.sessions.lifecycle import (
    end_sessions,
    open_session,
    refuse_if_sso_only,
)
from vedette_account.identity.users import accounts
from vedette_account.settings import AccountSettings
from vedette_domain import emails
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Forbidden, Invalid, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.account import OpenSession, Reauthentication, Session, SignIn, SignUp
from vedette_schema.wire import Collection, Message, Success


@post("/api/auth/register", guards=[requires("anyone")], opt={"rate": "write"})
async def register(
    call: NamedDependency[Call],
    data: JSONBody[SignUp],
    hasher: NamedDependency[PasswordHasher],
    settings: NamedDependency[AccountSettings],
) -> Success[Session]:
    """Sign up, and sign in. Without an invitation you get an organisation of your own."""
    if not data.invitation and settings.signup != "open":
        raise Forbidden("Sign-up needs an invitation.", "invitation_required")
    data.email = emails.normalise(data.email)
    await signup.check_password(call, data, settings)
    await signup.count(call, settings)
    password_hash = await hasher.hash(data.password)
    async with call.db.transaction() as tx:
        return success(await signup.sign_up(tx, call, data, password_hash, settings))


@post("/api/auth/login", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200)
async def login(
    call: NamedDependency[Call],
    data: JSONBody[SignIn],
    verifier: NamedDependency[PasswordVerifier],
    vault: NamedDependency[Vault],
) -> Success[Session]:
    """Sign in for 24 hours. With two-factor on, also send `totpCode`, `backupCode` or `passkey`."""
    email, with_code = emails.normalise(data.email), data.is_guessable
    async with verifier.signing_in(call, email, data.password, with_code=with_code) as (tx, user):
        await refuse_if_sso_only(tx, user)
        factor = await second_factor.prove(tx, call, user, data, vault)
        return success(await open_session(tx, call, user, f"Signed in with a password{factor}"))


@post("/api/auth/reauthenticate", guards=[ANY_SESSION], opt={"rate": "write"}, status_code=200)
async def reauthenticate(
    call: NamedDependency[Call],
    data: JSONBody[Reauthentication],
    verifier: NamedDependency[PasswordVerifier],
) -> Success[Message]:
    """Give your `password` or a `passkey`, for 15 minutes of what needs a recent sign-in."""
    own = call.caller.credential.id
    if data.passkey:
        async with call.db.transaction() as tx:
            user = await accounts.lock_signed_in(tx, call.caller)
            await refuse_if_sso_only(tx, user)
            await ceremonies.verify(tx, data.passkey, user, alone=True, fail=Invalid)
            await store.note_proof(tx, own)
    elif data.password is not None:
        async with verifier.confirming(call, data.password) as (tx, _):
            await store.note_proof(tx, own)
    else:
        raise Invalid("password: is required, unless you send a passkey")
    return success(Message("Confirmed for 15 minutes."))


@post("/api/auth/logout", guards=[ANY_SESSION], opt={"rate": "write"}, status_code=200)
async def logout(call: NamedDependency[Call]) -> Success[Message]:
    """End this session, on every service."""
    return success(await _end(call, call.caller.credential.id))


@get(
    "/api/auth/sessions",
    guards=[requires("session")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(Paged)},
)
async def list_sessions(
    call: NamedDependency[Call], params: NamedDependency[Paged]
) -> Collection[OpenSession]:
    """List your open sessions."""
    return await store.page(call.db, call.caller.credential, call.now, params.window)


@delete("/api/auth/sessions", guards=[requires("session")], opt={"rate": "write"}, status_code=200)
async def end_other_sessions(call: NamedDependency[Call]) -> Success[Message]:
    """End all your sessions but this one."""
    async with call.db.transaction() as tx:
        user = await accounts.lock_signed_in(tx, call.caller)
        await require_recent_sign_in(tx, call.caller)
        await end_sessions(tx, user, keep=call.caller.credential.id)
        call.audit(tx, "delete", "sessions", "Ended the other sessions")
    return success(Message("Your other sessions have ended."))


@delete(
    "/api/auth/sessions/{id:str}",
    guards=[requires("session")],
    opt={"rate": "write"},
    status_code=200,
)
async def end_session(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """End one of your sessions."""
    return success(await _end(call, id))


async def _end(call: Call, id: str) -> Message:
    own = call.caller.credential
    async with call.db.transaction() as tx:
        # Not `confirm`, since a change of role must not keep anyone from signing out.
        await changes.lock(tx)
        session = await credential(tx, id)
        if session is None or (session.kind, session.user_id) != ("session", own.user_id):
            raise NotFound("No such session.")
        if id != own.id:
            await require_recent_sign_in(tx, call.caller)
        await changes.revoke(tx, [id])
        call.audit(tx, "delete", "sessions", "Signed out")
    return Message("Signed out.")


router = Router(
    "/",
    tags=["Sessions"],
    route_handlers=[
        register,
        login,
        reauthenticate,
        logout,
        list_sessions,
        end_other_sessions,
        end_session,
    ],
)
