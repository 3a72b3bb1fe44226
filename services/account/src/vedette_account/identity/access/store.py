"""SQL for finding credentials and for snapshots."""

from vedette_runtime.access.store import CREDENTIAL, ORGANISATION
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential, Organisation

_PAGE = 200


async def credential(db: Queries, credential_id: str) -> Credential | None:
    sql = f"SELECT {CREDENTIAL} FROM credentials WHERE id = %(id)s"
    return await db.one(Credential, sql, id=credential_id)


async def credentials_of(db: Queries, user_id: str) -> list[Credential]:
    """A user's sessions, and the keys that depend on them."""
    sql = f"SELECT {CREDENTIAL} FROM credentials WHERE user_id = %(id)s ORDER BY id"
    return await db.all(Credential, sql, id=user_id)


async def credentials_after(db: Queries, after: str) -> list[Credential]:
    sql = f"SELECT {CREDENTIAL} FROM credentials WHERE id > %(after)s ORDER BY id LIMIT {_PAGE}"
    return await db.all(Credential, sql, after=after)


async def organisations_after(db: Queries, after: str) -> list[Organisation]:
    sql = f"SELECT {ORGANISATION} FROM organisations WHERE id > %(after)s ORDER BY id LIMIT {_PAGE}"
    return await db.all(Organisation, sql, after=after)


async def recount(tx: Transaction, org_id: str) -> Organisation:
    return await tx.exactly(
        Organisation,
        f"""UPDATE organisations SET (members, members_with_totp) = (
                SELECT count(*), count(*) FILTER (WHERE totp_enabled OR passkeys > 0)
                FROM users WHERE org_id = %(id)s)
            WHERE id = %(id)s RETURNING {ORGANISATION}""",
        id=org_id,
    )
