"""SQL for installers."""

from vedette_runtime.db.queries import Queries, Where, Window
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential
from vedette_schema.installers import Invitation, ListedInstaller
from vedette_schema.wire import Collection, Timestamp


async def insert(tx: Transaction, key: Credential, invitation: Invitation) -> None:
    await tx.execute(
        """INSERT INTO installers (id, org_id, url, authority, tags, expires_at)
           VALUES (%(id)s, %(org_id)s, %(url)s, %(authority)s, %(tags)s, %(expires_at)s)""",
        id=key.id,
        org_id=key.org_id,
        url=invitation.url,
        authority=invitation.authority,
        tags=invitation.tags,
        expires_at=key.expires_at,
    )


async def invitation(db: Queries, installer_id: str) -> Invitation | None:
    sql = "SELECT url, authority, tags, org_id, '' AS token FROM installers WHERE id = %(id)s"
    return await db.one(Invitation, sql, id=installer_id)


async def page(
    db: Queries, org_id: str | None, now: Timestamp, window: Window
) -> Collection[ListedInstaller]:
    """Those that still work: revoking one deletes its credential."""
    return await db.page(
        ListedInstaller,
        select="id, org_id, url, tags, created_at, expires_at",
        source="installers JOIN credentials USING (id, org_id, expires_at)",
        where=Where("expires_at > %(now)s", now=now).equal(org_id=org_id),
        order="created_at DESC, id",
        window=window,
    )


async def ids(db: Queries, org_id: str) -> list[str]:
    return await db.values("SELECT id FROM installers WHERE org_id = %(org_id)s", org_id=org_id)


async def owner(db: Queries, installer_id: str) -> str | None:
    org_id: str | None = await db.value(
        "SELECT max(org_id) FROM installers WHERE id = %(id)s", id=installer_id
    )
    return org_id
