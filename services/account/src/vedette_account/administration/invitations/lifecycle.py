"""Making and accepting invitations."""

from datetime import timedelta

from msgspec.structs import asdict

from vedette_account.administration.invitations import store
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.users import accounts
from vedette_account.identity.users import store as users
from vedette_account.mail import store as outbox
from vedette_account.mail import templates
from vedette_account.settings import AccountSettings
from vedette_domain import emails
from vedette_domain.mail import MailText
from vedette_runtime.access import store as access
from vedette_runtime.access import tokens
from vedette_runtime.access.directory import Caller
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Forbidden, Invalid, LimitReached
from vedette_runtime.ids import new_id
from vedette_runtime.limits.meter import DAY, Allowance
from vedette_runtime.web.call import Call
from vedette_schema.account import CreatedInvitation, Invitation, NewInvitation

LIFETIME = timedelta(days=7)


async def invite(
    tx: Transaction, caller: Caller, org_id: str, form: NewInvitation, most_members: int
) -> CreatedInvitation:
    if form.role == "operator":
        raise Forbidden("role: signing up never makes an operator. Promote a member instead.")
    email, maker = emails.normalise(form.email), caller.credential
    if maker.max_tlp:
        raise Forbidden("A key with a maxTlp cannot invite, because a member sees every marking.")
    await accounts.require_verified(tx, caller)
    if form.role == "admin":
        await require_recent_sign_in(tx, caller)
    # An account in another organisation gives no error, which would reveal that it exists.
    if (known := await users.by_email(tx, email)) and known.org_id == org_id:
        raise Conflict("email: this address is already a member", "email_taken")
    ends = filter(None, [tx.now + LIFETIME, maker.expires_at if maker.kind == "key" else None])
    token = tokens.new_token("inv")
    invitation = Invitation(
        id=new_id("invitation"),
        email=email,
        role=form.role,
        org_id=org_id,
        created_at=tx.now,
        expires_at=min(ends),
    )
    await changes.adopt(tx, org_id)
    await store.replace(tx, invitation, tokens.digest(token), maker)
    await require_room(tx, org_id, most_members)
    await outbox.queue(tx, "invitation", email, invitation.id)
    return CreatedInvitation(**asdict(invitation), token=token)


async def charge(tx: Transaction, call: Call, org_id: str, settings: AccountSettings) -> None:
    """Count an untrusted organisation's mail to a new address, so that it cannot send spam."""
    most = settings.invitations_per_day
    allowance = Allowance(f"invitations {org_id}", most, "invitations a day", DAY)
    await call.runtime.meter.charge_exactly(tx, allowance)


async def require_room(tx: Transaction, org_id: str, most_members: int) -> None:
    if await store.count_with_members(tx, org_id) > most_members:
        raise LimitReached(most_members, "members and open invitations", "Remove one.")


async def mail_text(tx: Transaction, invitation_id: str, portal: str | None) -> MailText | None:
    """Give the invitation a token to mail, and write the mail. None if the invitation has ended."""
    token = tokens.new_token("inv")
    invitation = await store.add_token(tx, invitation_id, tokens.digest(token))
    org = await access.organisation(tx, invitation.org_id) if invitation else None
    return templates.invitation(invitation, org.name, token, portal) if invitation and org else None


async def accept(tx: Transaction, email: str, token: str) -> store.Accepted:
    if invitation := await store.spend(tx, email, tokens.digest(token.strip())):
        return invitation
    raise Invalid("invitation: is invalid, has expired or is for another address", "invalid_token")
