"""SQL for the copies of a MISP feed's events."""

from dataclasses import dataclass

import msgspec

from vedette_runtime.db.queries import Queries

# Starts the version of a copy whose event was never applied, so that no stored entry needs it.
_UNAPPLIED = "?"


class _Version(msgspec.Struct):
    uuid: str
    version: str


@dataclass(frozen=True)
class EventCopies:
    db: Queries
    subscription_id: str

    async def versions(self) -> dict[str, str]:
        sql = "SELECT uuid, version FROM subscription_events WHERE subscription_id = %(id)s"
        rows = await self.db.all(_Version, sql, id=self.subscription_id)
        return {each.uuid: each.version.removeprefix(_UNAPPLIED) for each in rows}

    async def save(self, uuid: str, version: str, packed: bytes) -> bool:
        """False once the subscription has been deleted."""
        saved = await self.db.execute(
            """INSERT INTO subscription_events
               SELECT id, %(uuid)s, %(mark)s::text || %(version)s, %(packed)s FROM subscriptions
               WHERE id = %(id)s FOR KEY SHARE
               ON CONFLICT (subscription_id, uuid) DO UPDATE SET packed = excluded.packed,
                   version = CASE WHEN starts_with(subscription_events.version, %(mark)s)
                       THEN excluded.version ELSE %(version)s END""",
            mark=_UNAPPLIED,
            id=self.subscription_id,
            uuid=uuid,
            version=version,
            packed=packed,
        )
        return bool(saved)

    async def read(self, uuids: list[str]) -> list[bytes]:
        sql = """SELECT packed FROM subscription_events
                 WHERE subscription_id = %(id)s AND uuid = ANY(%(uuids)s) ORDER BY uuid"""
        return await self.db.values(sql, id=self.subscription_id, uuids=uuids)

    async def drop_unapplied(self, *, but: list[str]) -> None:
        sql = """DELETE FROM subscription_events WHERE subscription_id = %(id)s
                 AND starts_with(version, %(mark)s) AND uuid <> ALL(%(uuids)s)"""
        await self.db.execute(sql, id=self.subscription_id, mark=_UNAPPLIED, uuids=but)

    async def keep_applied(self, uuids: list[str]) -> None:
        """The stored entries now come from these events, and from no others."""
        sql = """DELETE FROM subscription_events
                 WHERE subscription_id = %(id)s AND uuid <> ALL(%(uuids)s)"""
        await self.db.execute(sql, id=self.subscription_id, uuids=uuids)
        sql = """UPDATE subscription_events SET version = ltrim(version, %(mark)s)
                 WHERE subscription_id = %(id)s AND starts_with(version, %(mark)s)"""
        await self.db.execute(sql, id=self.subscription_id, mark=_UNAPPLIED)
