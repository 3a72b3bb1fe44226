"""SQL for invitations."""

from msgspec.structs import asdict

from vedette_runtime.access import tokens
from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential, UserRole
from vedette_schema.account import Invitation, InvitationPreview
from vedette_schema.wire import Collection, Timestamp

INVITATION = columns(Invitation)


class Accepted(Invitation, kw_only=True):
    mailed: bool  # the token was the one from the mail, not the one shown to the inviter
    by_operator: bool

    @property
    def verifies(self) -> bool:
        return self.mailed or self.by_operator


async def replace(tx: Transaction, invitation: Invitation, digest: str, maker: Credential) -> None:
    """Inviting an address again voids its earlier invitation."""
    await withdraw_for(tx, invitation.email, invitation.org_id)
    await tx.execute(
        f"""INSERT INTO invitations
                ({INVITATION}, hashes, maker_user_id, maker_key_id, by_operator)
            VALUES ({placeholders(Invitation)}, %(hashes)s, %(user)s, %(key)s, %(by_operator)s)""",
        **asdict(invitation),
        hashes=[digest],
        user=maker.user_id,
        key=maker.id if maker.kind == "key" else None,
        by_operator=maker.role == "operator",
    )


async def count_with_members(tx: Transaction, org_id: str) -> int:
    sql = """SELECT count(*) + (SELECT count(*) FROM users WHERE org_id = %(org_id)s)
             FROM invitations WHERE org_id = %(org_id)s AND expires_at > %(now)s"""
    return int(await tx.value(sql, org_id=org_id, now=tx.now))


async def add_token(tx: Transaction, invitation_id: str, digest: str) -> Invitation | None:
    """Store the hash of the mailed token, replacing that of an earlier attempt to send it.

    The first of `hashes` belongs to the token that the inviter was shown, which stays valid.
    """
    return await tx.one(
        Invitation,
        f"""UPDATE invitations SET hashes[2] = %(hash)s
            WHERE id = %(id)s AND expires_at > %(now)s RETURNING {INVITATION}""",
        id=invitation_id,
        hash=digest,
        now=tx.now,
    )


async def preview(db: Queries, token: str, now: Timestamp) -> InvitationPreview | None:
    return await db.one(
        InvitationPreview,
        """SELECT email, role, name AS org_name
           FROM invitations JOIN organisations ON organisations.id = org_id
           WHERE hashes @> ARRAY[%(hash)s::text] AND expires_at > %(now)s""",
        hash=tokens.digest(token.strip()),
        now=now,
    )


async def spend(tx: Transaction, email: str, digest: str) -> Accepted | None:
    return await tx.one(
        Accepted,
        f"""DELETE FROM invitations
            WHERE email = %(email)s AND %(hash)s = ANY(hashes) AND expires_at > %(now)s
            RETURNING {INVITATION}, hashes[1] <> %(hash)s AS mailed, by_operator""",
        email=email,
        hash=digest,
        now=tx.now,
    )


async def delete(tx: Transaction, invitation_id: str, org_id: str | None) -> Invitation | None:
    where = Where().equal(id=invitation_id, org_id=org_id)
    sql = f"DELETE FROM invitations WHERE {where} RETURNING {INVITATION}"
    return await tx.one(Invitation, sql, **where.params)


async def withdraw_all(tx: Transaction, user_id: str) -> list[Invitation]:
    """Returns those that were still open."""
    sql = f"DELETE FROM invitations WHERE maker_user_id = %(id)s RETURNING {INVITATION}"
    return [each for each in await tx.all(Invitation, sql, id=user_id) if each.expires_at > tx.now]


async def withdraw_for(tx: Transaction, email: str, org_id: str) -> None:
    sql = "DELETE FROM invitations WHERE email = %(email)s AND org_id = %(org_id)s"
    await tx.execute(sql, email=email, org_id=org_id)


async def withdraw_beyond(tx: Transaction, user_id: str, role: UserRole, org_id: str) -> None:
    """Delete the invitations that a user could no longer make."""
    await tx.execute(
        """DELETE FROM invitations WHERE maker_user_id = %(id)s
           AND NOT (%(role)s = 'operator' OR %(role)s = 'admin' AND org_id = %(org_id)s)""",
        id=user_id,
        role=role,
        org_id=org_id,
    )


async def page(
    db: Queries, org_id: str | None, now: Timestamp, window: Window
) -> Collection[Invitation]:
    return await db.page(
        Invitation,
        select=INVITATION,
        source="invitations",
        where=Where("expires_at > %(now)s", now=now).equal(org_id=org_id),
        order="created_at DESC, id",
        window=window,
    )
