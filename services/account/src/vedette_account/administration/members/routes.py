from vedette_account.administration.members import membership
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.lifecycle import end_sessions
from vedette_account.identity.users import store as users
from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.account import Member, RoleChange
from vedette_schema.wire import Collection, Message, narrow

routes = Routes("Members")


@routes.get("/api/org/members", allow="admin", rate="list")
async def list_members(call: Call, query: PagedInOrg) -> Collection[Member]:
    """List the members."""
    return await users.page(call.db, call.scope(query.org_id), query.window)


@routes.patch("/api/org/members/{id}", allow="admin", rate="write")
async def change_member(call: Call, id: str, body: RoleChange) -> Member:
    """Change a member's role. Their sessions follow, and their keys never exceed it."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        changes.require_rank(call.caller, body.role, "grant a role")
        await membership.set_role(tx, user, body.role)
        call.audit(tx, "update", "members", f"{user.email} is now {user.role}", user.org_id)
    return narrow(user, Member)


@routes.delete("/api/org/members/{id}", allow="admin", rate="write")
async def remove_member(call: Call, id: str) -> Message:
    """Remove a member, with their account, sessions and keys of viewer or above."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        if user.id == call.caller.credential.user_id:
            raise Forbidden("To leave, call DELETE /api/auth/me, which asks for your password.")
        await membership.remove(tx, user)
        call.audit(tx, "delete", "members", user.email, user.org_id)
    return Message("The member is removed.")


@routes.delete("/api/org/members/{id}/sessions", allow="admin", rate="write")
async def sign_member_out(call: Call, id: str) -> Message:
    """End all of a member's sessions."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        await end_sessions(tx, user)
        call.audit(tx, "delete", "sessions", f"Signed out {user.email}", user.org_id)
    return Message("The member is signed out.")
