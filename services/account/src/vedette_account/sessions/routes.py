from vedette_account.authority import changes
from vedette_account.sessions.signing import open_session
from vedette_account.settings import AccountSettings
from vedette_account.users import addresses, people
from vedette_account.users import store as users
from vedette_account.users.passwords import Passwords
from vedette_runtime.errors import Forbidden, Unauthorised
from vedette_runtime.ids import new_id
from vedette_runtime.limits.meter import HOUR, Allowance
from vedette_runtime.web.addresses import neighbourhood
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.access import Organisation
from vedette_schema.account import Session, SignIn, SignUp
from vedette_schema.wire import Message

routes = Routes("Sessions")


@routes.post("/api/auth/register", allow="anyone", rate="write", status=201)
async def register(
    call: Call, body: SignUp, passwords: Passwords, settings: AccountSettings
) -> Session:
    """Sign up, and sign in."""
    if settings.signup != "open":
        raise Forbidden("Sign-up needs an invitation.", "invitation_required")
    email, password_hash = addresses.normalise(body.email), await passwords.hash(body.password)
    async with call.db.transaction() as tx:
        if limit := settings.signups_per_hour:
            key = f"sign-up {neighbourhood(call.address)}"
            await call.runtime.meter.charge_exactly(
                tx, Allowance(key, limit, "sign-ups an hour", HOUR)
            )
        org = Organisation(id=new_id("org"), name=body.name)
        await changes.save(tx, org)
        user = await people.create(
            tx,
            org_id=org.id,
            role="admin",
            email=email,
            name=body.name,
            password_hash=password_hash,
        )
        return await open_session(tx, call, user, "Signed up")


@routes.post("/api/auth/login", allow="anyone", rate="write")
async def login(call: Call, body: SignIn, passwords: Passwords) -> Session:
    """Sign in for 24 hours."""
    user = await users.by_email(call.db, addresses.normalise(body.email))
    if not await passwords.verify(body.password, user.password_hash if user else None) or not user:
        raise Unauthorised("The e-mail address or the password is wrong.", "invalid_credentials")
    async with call.db.transaction() as tx:
        return await open_session(tx, call, user, "Signed in")


@routes.post("/api/auth/logout", allow="session", rate="write")
async def logout(call: Call) -> Message:
    """End this session, on every service."""
    async with call.db.transaction() as tx:
        await changes.revoke(tx, [call.caller.credential.id])
        call.audit(tx, "delete", "sessions", "Signed out")
    return Message("Signed out.")
