from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.administration.invitations import lifecycle, store
from vedette_account.identity.access import changes
from vedette_account.settings import AccountSettings
from vedette_runtime.errors import Invalid, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.account import (
    CreatedInvitation,
    Invitation,
    InvitationPreview,
    MailedToken,
    NewInvitation,
)
from vedette_schema.wire import Collection, Message, Success


@post("/api/org/invitations", guards=[requires("admin")], opt={"rate": "write"})
async def invite(
    call: NamedDependency[Call],
    data: JSONBody[NewInvitation],
    settings: NamedDependency[AccountSettings],
) -> Success[CreatedInvitation]:
    """Invite an address for seven days. It gets a mail, and `token` can be passed on by hand."""
    org_id = call.scope(data.org_id) or call.caller.org.id
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        if not call.trusted:
            await lifecycle.charge(tx, call, org_id, settings)
        invitation = await lifecycle.invite(tx, call.caller, org_id, data, settings.max_members)
        call.audit(tx, "create", "invitations", f"{invitation.email} as {invitation.role}", org_id)
    return success(invitation)


@get(
    "/api/org/invitations",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_invitations(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[Invitation]:
    """List the open invitations."""
    return await store.page(call.db, call.scope(params.org_id), call.now, params.window)


@delete(
    "/api/org/invitations/{id:str}",
    guards=[requires("admin")],
    opt={"rate": "write"},
    status_code=200,
)
async def withdraw_invitation(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """Withdraw an invitation."""
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        if (invitation := await store.delete(tx, id, call.scope())) is None:
            raise NotFound("No such invitation.")
        call.audit(tx, "delete", "invitations", invitation.email, invitation.org_id)
    return success(Message("The invitation is withdrawn."))


@post(
    "/api/auth/invitation/preview",
    guards=[requires("anyone")],
    opt={"rate": "write"},
    status_code=200,
)
async def preview_invitation(
    call: NamedDependency[Call], data: JSONBody[MailedToken]
) -> Success[InvitationPreview]:
    """Show whom a token invites, to where and as what. The token is not spent."""
    if invitation := await store.preview(call.db, data.token, call.now):
        return success(invitation)
    raise Invalid("The invitation is used, withdrawn or expired. Ask for another.", "invalid_token")


router = Router(
    "/",
    tags=["Invitations"],
    route_handlers=[invite, list_invitations, withdraw_invitation, preview_invitation],
)
