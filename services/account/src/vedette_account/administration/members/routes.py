from litestar import Router, delete, get, patch
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.administration.members import membership
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.sessions.lifecycle import end_sessions
from vedette_account.identity.users import store as users
from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.access import includes
from vedette_schema.account import Member, RoleChange
from vedette_schema.wire import Collection, Message, Success, narrow


@get(
    "/api/org/members",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_members(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[Member]:
    """List the members."""
    page = await users.page(call.db, call.scope(params.org_id), params.window)
    return params.window.of([narrow(user, Member) for user in page.data], page.pagination.total)


@patch("/api/org/members/{id:str}", guards=[requires("admin")], opt={"rate": "write"})
async def change_member(
    call: NamedDependency[Call], id: FromPath[str], data: JSONBody[RoleChange]
) -> Success[Member]:
    """Change a member's role. Their sessions follow, and their keys never exceed it."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        changes.require_rank(call.caller, data.role, "grant a role")
        if includes(data.role, "admin") or includes(user.role, "admin"):
            await require_recent_sign_in(tx, call.caller)
        await membership.set_role(tx, user, data.role)
        call.audit(tx, "update", "members", f"{user.email} is now {user.role}", user.org_id)
    return success(narrow(user, Member))


@delete(
    "/api/org/members/{id:str}", guards=[requires("admin")], opt={"rate": "write"}, status_code=200
)
async def remove_member(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """Remove a member, with their account, sessions and keys of viewer or above."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        if user.id == call.caller.credential.user_id:
            raise Forbidden("To leave, call DELETE /api/auth/me, which asks for your password.")
        await require_recent_sign_in(tx, call.caller)
        await membership.remove(tx, user)
        call.audit(tx, "delete", "members", user.email, user.org_id)
    return success(Message("The member is removed."))


@delete(
    "/api/org/members/{id:str}/sessions",
    guards=[requires("admin")],
    opt={"rate": "write"},
    status_code=200,
)
async def sign_member_out(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """End all of a member's sessions."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        await require_recent_sign_in(tx, call.caller)
        await end_sessions(tx, user)
        call.audit(tx, "delete", "sessions", f"Signed out {user.email}", user.org_id)
    return success(Message("The member is signed out."))


router = Router(
    "/",
    tags=["Members"],
    route_handlers=[list_members, change_member, remove_member, sign_member_out],
)
