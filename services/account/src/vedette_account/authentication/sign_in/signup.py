"""Signing up: into the organisation that invited, or else into a new one."""

from vedette_account.administration.invitations import lifecycle as invitations
from vedette_account.administration.invitations.store import preview
from vedette_account.authentication.addresses import takeover, verification
from vedette_account.authentication.passwords import strength
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.lifecycle import open_session
from vedette_account.identity.users import accounts
from vedette_account.identity.users import store as users
from vedette_account.settings import AccountSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id
from vedette_runtime.limits.addresses import client_network
from vedette_runtime.limits.meter import HOUR, Allowance
from vedette_runtime.web.call import Call
from vedette_schema.access import Organisation, UserRole
from vedette_schema.account import Session, SignUp


async def count(call: Call, settings: AccountSettings) -> None:
    """Count a sign-up against the limit of the caller's IP address.

    It has its own transaction, so that failed sign-ups count too: a 409 reveals that an e-mail
    address has an account.
    """
    if most := settings.signups_per_hour:
        allowance = Allowance(
            f"sign-up {client_network(call.address)}", most, "sign-ups an hour", HOUR
        )
        async with call.db.transaction() as tx:
            await call.runtime.meter.charge_exactly(tx, allowance)


async def check_password(call: Call, form: SignUp, settings: AccountSettings) -> None:
    names = [form.name]
    if form.invitation and (invited := await preview(call.db, form.invitation, call.now)):
        names.append(invited.org_name)
    await strength.check(form.password, "password", settings, email=form.email, names=names)


async def sign_up(
    tx: Transaction, call: Call, form: SignUp, password_hash: str, settings: AccountSettings
) -> Session:
    await changes.lock(tx)
    role: UserRole = "admin"
    verified = False
    if form.invitation:
        accepted = await invitations.accept(tx, form.email, form.invitation)
        org_id, role, verified = accepted.org_id, accepted.role, accepted.verifies
        # The inviter knows the token that she was shown, so only the mailed one takes over.
        holder = await users.by_email(tx, form.email)
        if holder and not holder.email_verified and accepted.mailed:
            await takeover.by_invitation(tx, holder)
    else:
        org_id = new_id("org")
        await changes.save(tx, Organisation(id=org_id, name=form.name.strip()))
    user = await accounts.create(
        tx,
        org_id=org_id,
        role=role,
        email=form.email,
        email_verified=verified,
        name=form.name,
        password_hash=password_hash,
    )
    if not verified:
        await verification.begin(tx, user, settings)
    return await open_session(tx, call, user, f"Signed up as {role}")
