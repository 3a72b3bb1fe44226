"""SQL for the copies of a MISP feed's events."""

from dataclasses import dataclass

import msgspec

from vedette_runtime.db.queries import Queries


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
        return {each.uuid: each.version for each in rows}

    async def save(self, uuid: str, version: str, packed: bytes) -> bool:
        """False once the subscription has been deleted."""
        saved = await self.db.execute(
            """INSERT INTO subscription_events
               SELECT id, %(uuid)s, %(version)s, %(packed)s FROM subscriptions
               WHERE id = %(id)s FOR KEY SHARE
               ON CONFLICT (subscription_id, uuid)
                   DO UPDATE SET version = excluded.version, packed = excluded.packed""",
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

    async def keep_only(self, uuids: list[str]) -> None:
        sql = """DELETE FROM subscription_events
                 WHERE subscription_id = %(id)s AND uuid <> ALL(%(uuids)s)"""
        await self.db.execute(sql, id=self.subscription_id, uuids=uuids)
