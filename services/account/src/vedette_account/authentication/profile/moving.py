"""A user who has an account accepts an invitation, and so leaves her organisation."""

from msgspec.structs import replace

from vedette_account.administration.invitations import lifecycle as invitations
from vedette_account.administration.members import membership
from vedette_account.authentication.addresses import verification
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.sessions.lifecycle import apply_two_factor_rule
from vedette_account.identity.users import accounts
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict
from vedette_runtime.web.call import Call
from vedette_schema.account import Move


async def accept(tx: Transaction, call: Call, token: str) -> Move:
    user, session = await accounts.lock_signed_in(tx, call.caller), call.caller.credential
    await require_recent_sign_in(tx, call.caller)
    accepted = await invitations.accept(tx, user.email, token)
    if accepted.org_id == user.org_id:
        raise Conflict("You are already a member of that organisation.", "email_taken")
    if user.role == "operator":
        raise Conflict("An operator reaches every organisation already, and does not move.")
    await membership.require_successor(tx, user)
    was_linked = user.was_linked
    await membership.shut_provider_out(tx, user)
    await membership.move(tx, user, accepted.org_id, accepted.role, keep=session.id)
    if accepted.verifies:
        await verification.complete(tx, user)

    signed_in = not was_linked and not await accounts.must_use_sso(tx, user)
    if signed_in:
        await changes.grant(tx, [replace(session, org_id=user.org_id, role=user.role)])
    else:
        await changes.revoke(tx, [session.id])
    await apply_two_factor_rule(tx, user.org_id, user.id)
    call.audit(tx, "delete", "members", f"{user.email} moved to another organisation")
    call.audit(tx, "create", "members", f"{user.email} joined as {user.role}", user.org_id)
    org = await accounts.organisation_of(tx, user)
    return Move(org.id, org.name, user.role, signed_in)
