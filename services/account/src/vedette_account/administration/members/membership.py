"""Changing and ending a membership, with the credentials that depend on it."""

from msgspec.structs import replace

from vedette_account.administration.invitations import store as invitations
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credentials_of
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, NotFound
from vedette_runtime.web.call import Call
from vedette_schema.access import UserRole, includes


async def lock_for_change(tx: Transaction, call: Call, user_id: str) -> User:
    await changes.confirm(tx, call.caller)
    user = await users.by_id(tx, user_id, lock=True)
    if user is None or not call.sees(user.org_id):
        raise NotFound("No such member.")
    changes.require_rank(call.caller, user.role, "change a member")
    return user


async def set_role(tx: Transaction, user: User, role: UserRole) -> None:
    """Change a user's role, and their sessions' with it. Their keys are lowered, never raised."""
    if includes(user.role, "admin") and not includes(role, "admin"):
        _require_admin(await users.roles_of_others(tx, user))
    user.role = role
    await users.save(tx, user)
    changed, ended = [], []
    for held in await credentials_of(tx, user.id):
        if held.org_id != user.org_id and role != "operator":
            ended.append(held.id)
        elif held.role != role and (held.kind == "session" or not includes(role, held.role)):
            changed.append(replace(held, role=role))
    await changes.grant(tx, changed)
    await changes.revoke(tx, ended)
    await invitations.withdraw_beyond(tx, user.id, role, user.org_id)


async def remove(tx: Transaction, user: User) -> None:
    """Delete the account, since a user belongs to one organisation. Machine keys keep working."""
    if includes(user.role, "admin") and (others := await users.roles_of_others(tx, user)):
        _require_admin(others)
    await changes.revoke(tx, [held.id for held in await credentials_of(tx, user.id)])
    await users.delete(tx, user)
    await changes.recount(tx, user.org_id)


def _require_admin(others: list[UserRole]) -> None:
    if not any(includes(role, "admin") for role in others):
        raise Conflict("This is the last admin. Make another member an admin first.", "last_admin")
