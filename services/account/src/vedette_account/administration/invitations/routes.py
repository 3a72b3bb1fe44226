from vedette_account.administration.invitations import lifecycle, store
from vedette_account.identity.access import changes
from vedette_account.settings import AccountSettings
from vedette_runtime.errors import NotFound
from vedette_runtime.limits.meter import DAY, Allowance
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.account import CreatedInvitation, Invitation, NewInvitation
from vedette_schema.wire import Collection, Message

routes = Routes("Invitations")


@routes.post("/api/org/invitations", allow="admin", rate="write", status=201)
async def invite(call: Call, body: NewInvitation, settings: AccountSettings) -> CreatedInvitation:
    """Invite an address for seven days. It gets a mail, and `token` can be passed on by hand."""
    org_id = call.scope(body.org_id) or call.caller.org.id
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        # Without a limit, anyone who can sign up could use invitations to send spam.
        if not call.trusted:
            most = settings.invitations_per_day
            allowance = Allowance(f"invitations {org_id}", most, "invitations a day", DAY)
            await call.runtime.meter.charge_exactly(tx, allowance)
        invitation = await lifecycle.invite(tx, call.caller, org_id, body, settings.max_members)
        call.audit(tx, "create", "invitations", f"{invitation.email} as {invitation.role}", org_id)
    return invitation


@routes.get("/api/org/invitations", allow="admin", rate="list")
async def list_invitations(call: Call, query: PagedInOrg) -> Collection[Invitation]:
    """List the open invitations."""
    return await store.page(call.db, call.scope(query.org_id), call.now, query.window)


@routes.delete("/api/org/invitations/{id}", allow="admin", rate="write")
async def withdraw_invitation(call: Call, id: str) -> Message:
    """Withdraw an invitation."""
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        if (invitation := await store.delete(tx, id, call.scope())) is None:
            raise NotFound("No such invitation.")
        call.audit(tx, "delete", "invitations", invitation.email, invitation.org_id)
    return Message("The invitation is withdrawn.")
