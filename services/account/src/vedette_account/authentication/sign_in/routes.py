from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.authentication.passwords import strength
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.sign_in import signup
from vedette_account.authentication.twofactor import factors
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credential
from vedette_account.identity.sessions import store
from vedette_account.identity.sessions.lifecycle import end_sessions, open_session
from vedette_account.identity.users import accounts
from vedette_account.settings import AccountSettings
from vedette_domain import emails
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Forbidden, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.account import OpenSession, Session, SignIn, SignUp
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
    strength.check(data.password, data.email, "password")
    await signup.count(call, settings)
    password_hash = await hasher.hash(data.password)
    async with call.db.transaction() as tx:
        return success(await signup.sign_up(tx, call, data, password_hash))


@post("/api/auth/login", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200)
async def login(
    call: NamedDependency[Call],
    data: JSONBody[SignIn],
    verifier: NamedDependency[PasswordVerifier],
    vault: NamedDependency[Vault],
) -> Success[Session]:
    """Sign in for 24 hours. With two-factor on, also send `totpCode` or `backupCode`."""
    email, code = emails.normalise(data.email), data.backup_code or data.totp_code
    async with verifier.signing_in(call, email, data.password, with_code=bool(code)) as (tx, user):
        proof = "a password"
        if user.totp_enabled:
            proof += " and " + await factors.prove(tx, user, code, vault, call.address)
        return success(await open_session(tx, call, user, f"Signed in with {proof}"))


@post("/api/auth/logout", guards=[requires("session")], opt={"rate": "write"}, status_code=200)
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
        user = await accounts.signed_in(tx, call.caller, lock=True)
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
    async with call.db.transaction() as tx:
        # Without the lock, a simultaneous change of role could save the ended session again.
        user = await accounts.signed_in(tx, call.caller, lock=True)
        session = await credential(tx, id)
        if session is None or (session.kind, session.user_id) != ("session", user.id):
            raise NotFound("No such session.")
        await changes.revoke(tx, [id])
        call.audit(tx, "delete", "sessions", "Signed out")
    return Message("Signed out.")


router = Router(
    "/",
    tags=["Sessions"],
    route_handlers=[register, login, logout, list_sessions, end_other_sessions, end_session],
)
