from vedette_account.authentication.passwords import strength
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.sign_in import signup
from vedette_account.authentication.twofactor import factors
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credential
from vedette_account.identity.sessions import store
from vedette_account.identity.sessions.lifecycle import end_sessions, open_session
from vedette_account.identity.users import accounts, emails
from vedette_account.settings import AccountSettings
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Forbidden, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.routing import Routes
from vedette_schema.account import OpenSession, Session, SignIn, SignUp
from vedette_schema.wire import Collection, Message

routes = Routes("Sessions")


@routes.post("/api/auth/register", allow="anyone", rate="write", status=201)
async def register(
    call: Call, body: SignUp, hasher: PasswordHasher, settings: AccountSettings
) -> Session:
    """Sign up, and sign in. Without an invitation you get an organisation of your own."""
    if not body.invitation and settings.signup != "open":
        raise Forbidden("Sign-up needs an invitation.", "invitation_required")
    body.email = emails.normalise(body.email)
    strength.check(body.password, body.email, "password")
    await signup.count(call, settings)
    password_hash = await hasher.hash(body.password)
    async with call.db.transaction() as tx:
        return await signup.sign_up(tx, call, body, password_hash)


@routes.post("/api/auth/login", allow="anyone", rate="write")
async def login(call: Call, body: SignIn, verifier: PasswordVerifier, vault: Vault) -> Session:
    """Sign in for 24 hours. With two-factor on, also send `totpCode` or `backupCode`."""
    email, code = emails.normalise(body.email), body.backup_code or body.totp_code
    async with verifier.signing_in(call, email, body.password, with_code=bool(code)) as (tx, user):
        proof = "a password"
        if user.totp_enabled:
            proof += " and " + await factors.prove(tx, user, code, vault, call.address)
        return await open_session(tx, call, user, f"Signed in with {proof}")


@routes.post("/api/auth/logout", allow="session", rate="write")
async def logout(call: Call) -> Message:
    """End this session, on every service."""
    return await end_session(call, call.caller.credential.id)


@routes.get("/api/auth/sessions", allow="session", rate="list")
async def list_sessions(call: Call, query: Paged) -> Collection[OpenSession]:
    """List your open sessions."""
    return await store.page(call.db, call.caller.credential, call.now, query.window)


@routes.delete("/api/auth/sessions", allow="session", rate="write")
async def end_other_sessions(call: Call) -> Message:
    """End all your sessions but this one."""
    async with call.db.transaction() as tx:
        user = await accounts.signed_in(tx, call.caller, lock=True)
        await end_sessions(tx, user, keep=call.caller.credential.id)
        call.audit(tx, "delete", "sessions", "Ended the other sessions")
    return Message("Your other sessions have ended.")


@routes.delete("/api/auth/sessions/{id}", allow="session", rate="write")
async def end_session(call: Call, id: str) -> Message:
    """End one of your sessions."""
    async with call.db.transaction() as tx:
        # Without the lock, a simultaneous change of role could save the ended session again.
        user = await accounts.signed_in(tx, call.caller, lock=True)
        session = await credential(tx, id)
        if session is None or (session.kind, session.user_id) != ("session", user.id):
            raise NotFound("No such session.")
        await changes.revoke(tx, [id])
        call.audit(tx, "delete", "sessions", "Signed out")
    return Message("Signed out.")
