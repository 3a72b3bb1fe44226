"""SQL for credentials and organisations."""

from collections.abc import Sequence

from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import DEFAULT_ORG, Credential, Organisation

REVISION = "access"
CREDENTIAL = columns(Credential)
ORGANISATION = columns(Organisation)


class Stored(Credential, kw_only=True):
    copied: bool


async def credentials_by_hash(db: Queries, hashes: list[str]) -> list[Stored]:
    sql = f"SELECT {CREDENTIAL}, copied FROM credentials WHERE hash = ANY(%(hashes)s)"
    return await db.all(Stored, sql, hashes=hashes)


async def local_keys(db: Queries) -> list[Credential]:
    return await db.all(
        Credential,
        f"""SELECT {CREDENTIAL} FROM credentials
            WHERE kind IN ('key', 'community') AND NOT copied ORDER BY created_at, id""",
    )


async def save_credentials(
    tx: Transaction, credentials: Sequence[Credential], *, copied: bool = False
) -> None:
    replaced = await tx.values(
        f"""INSERT INTO credentials ({CREDENTIAL}, copied)
            SELECT {CREDENTIAL}, %(copied)s
            FROM json_populate_recordset(NULL::credentials, %(rows)s)
            ON CONFLICT (id) DO UPDATE
                SET ({CREDENTIAL}) = ({columns(Credential, "excluded")})
            RETURNING xmax <> 0""",
        rows=records([asdict(credential) for credential in credentials]),
        copied=copied,
    )
    if any(replaced):  # a new credential is in nobody's cache
        tx.touch(REVISION)


async def delete_credentials(tx: Transaction, ids: list[str]) -> None:
    if await tx.execute("DELETE FROM credentials WHERE id = ANY(%(ids)s)", ids=ids):
        tx.touch(REVISION)


async def organisation(db: Queries, org_id: str, *, lock: bool = False) -> Organisation | None:
    sql = f"SELECT {ORGANISATION} FROM organisations WHERE id = %(id)s"
    return await db.one(Organisation, sql + " FOR NO KEY UPDATE" * lock, id=org_id)


async def save_organisations(
    tx: Transaction, organisations: Sequence[Organisation], *, copied: bool = False
) -> None:
    await tx.execute(
        f"""INSERT INTO organisations ({ORGANISATION}, copied)
            SELECT {ORGANISATION}, %(copied)s
            FROM json_populate_recordset(NULL::organisations, %(rows)s)
            ON CONFLICT (id) DO UPDATE
                SET ({ORGANISATION}, copied) = ({columns(Organisation, "excluded")}, %(copied)s)""",
        rows=records([asdict(each) for each in organisations]),
        copied=copied,
    )
    tx.touch(REVISION)


async def adopt_organisation(tx: Transaction, org_id: str) -> Organisation | None:
    """Create an organisation with the default one's tier and trust. None if it exists."""
    adopted = await tx.one(
        Organisation,
        f"""INSERT INTO organisations (id, name, tier, trusted, share_intel, machine_limit)
            SELECT %(id)s, %(id)s, tier, trusted, share_intel, machine_limit
            FROM organisations WHERE id = %(default)s
            ON CONFLICT DO NOTHING RETURNING {ORGANISATION}""",
        id=org_id,
        default=DEFAULT_ORG,
    )
    if adopted:
        tx.touch(REVISION)
    return adopted


async def has_followed_account(db: Queries) -> bool:
    return bool(await db.value("SELECT seq <> 0 FROM positions WHERE owner = 'account'"))
