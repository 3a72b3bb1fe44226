from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.authentication.guards import ANY_SESSION
from vedette_account.authentication.passkeys import ceremonies
from vedette_account.authentication.twofactor.factors import new_backup_codes
from vedette_account.identity.access import changes
from vedette_account.identity.factors import lifecycle as factors
from vedette_account.identity.factors import store
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.sessions.lifecycle import open_session
from vedette_account.identity.users import accounts
from vedette_account.identity.users import store as users
from vedette_account.mail import store as outbox
from vedette_account.settings import AccountSettings
from vedette_runtime.errors import LimitReached, NotFound, Unauthorised
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.account import Session
from vedette_schema.passkeys import CreatedPasskey, NewPasskey, Passkey, PasskeySignIn
from vedette_schema.wire import Collection, Message, Object, Success, narrow

_MOST = 20


@post("/api/auth/passkeys/options", guards=[ANY_SESSION], opt={"rate": "write"}, status_code=200)
async def begin_passkey(
    call: NamedDependency[Call], settings: NamedDependency[AccountSettings]
) -> Success[Object]:
    """Get the options for `navigator.credentials.create()`, which last five minutes."""
    origin = ceremonies.origin_of(call, settings)
    async with call.db.transaction() as tx:
        user = await accounts.lock_signed_in(tx, call.caller)
        await require_recent_sign_in(tx, call.caller)
        return success(await ceremonies.begin_registration(tx, user, origin, settings.totp_issuer))


@post("/api/auth/passkeys", guards=[ANY_SESSION], opt={"rate": "write"})
async def add_passkey(
    call: NamedDependency[Call], data: JSONBody[NewPasskey]
) -> Success[CreatedPasskey]:
    """Add a passkey. From then on, the password alone does not sign in."""
    async with call.db.transaction() as tx:
        user = await accounts.lock_signed_in(tx, call.caller)
        await require_recent_sign_in(tx, call.caller)
        if user.passkeys >= _MOST:
            raise LimitReached(_MOST, "passkeys", "Remove one.")
        backup_codes = [] if user.has_two_factor else await new_backup_codes(tx, user)
        passkey = await ceremonies.register(tx, user, data)
        await factors.added(tx, user, call.caller.credential)
        await outbox.queue(tx, "passkey added", user.email, call.address)
        call.audit(tx, "update", "users", f"Added the passkey {passkey.name}")
    return success(narrow(passkey, CreatedPasskey, backup_codes=backup_codes))


@get(
    "/api/auth/passkeys",
    guards=[ANY_SESSION],
    opt={"rate": "list"},
    dependencies={"params": provide_query(Paged)},
)
async def list_passkeys(
    call: NamedDependency[Call], params: NamedDependency[Paged]
) -> Collection[Passkey]:
    """List your passkeys."""
    user = await accounts.signed_in(call.db, call.caller)
    return await store.passkeys_page(call.db, user, params.window)


@delete(
    "/api/auth/passkeys/{id:str}",
    guards=[requires("session")],
    opt={"rate": "write"},
    status_code=200,
)
async def remove_passkey(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """Remove a passkey."""
    async with call.db.transaction() as tx:
        user = await accounts.lock_signed_in(tx, call.caller)
        await require_recent_sign_in(tx, call.caller)
        if not (names := await store.delete_passkeys(tx, user, only=id)):
            raise NotFound("No such passkey.")
        await factors.save(tx, user)
        await outbox.queue(tx, "passkey removed", user.email, call.address)
        call.audit(tx, "update", "users", f"Removed the passkey {names[0]}")
    return success(Message("The passkey is removed."))


@post(
    "/api/auth/passkey-login/options",
    guards=[requires("anyone")],
    opt={"rate": "write"},
    status_code=200,
)
async def begin_passkey_login(
    call: NamedDependency[Call], settings: NamedDependency[AccountSettings]
) -> Success[Object]:
    """Get the options for `navigator.credentials.get()`, for any route that takes a `passkey`."""
    origin = ceremonies.origin_of(call, settings)
    async with call.db.transaction() as tx:
        return success(await ceremonies.begin_assertion(tx, origin))


@post(
    "/api/auth/passkey-login", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200
)
async def passkey_login(
    call: NamedDependency[Call], data: JSONBody[PasskeySignIn]
) -> Success[Session]:
    """Sign in with a passkey alone."""
    async with call.db.transaction() as tx:
        await changes.lock(tx)
        owner = await ceremonies.verify(tx, data.passkey, None, alone=True, fail=Unauthorised)
        user = await users.by_id(tx, owner)
        assert user
        return success(await open_session(tx, call, user, "Signed in with a passkey"))


router = Router(
    "/",
    tags=["Passkeys"],
    route_handlers=[
        begin_passkey,
        add_passkey,
        list_passkeys,
        remove_passkey,
        begin_passkey_login,
        passkey_login,
    ],
)
