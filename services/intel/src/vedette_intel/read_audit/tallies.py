"""Counts reads in memory, and stores one audit entry a minute for a key, resource and address."""

from vedette_intel.read_audit import store
from vedette_runtime.db.pool import Database
from vedette_schema.access import Credential


class ReadAudit:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._pending: dict[tuple[int, str, str, str], store.Reads] = {}

    def note(self, key: Credential, resource: str, ip: str) -> None:
        tally = int(self._db.clock.seconds()) // 60, key.id, resource, ip
        if tally not in self._pending:
            now = self._db.clock.now()
            self._pending[tally] = store.Reads(
                " ".join(map(str, tally)), now, key.org_id, resource, key.hint, key.name, ip
            )
        self._pending[tally].count += 1

    async def flush(self) -> None:
        if not self._pending:
            return
        taken, self._pending = self._pending, {}
        try:
            async with self._db.transaction() as tx:
                await store.add_reads(tx, list(taken.values()))
        except BaseException:
            for tally, reads in taken.items():
                if (newer := self._pending.setdefault(tally, reads)) is not reads:
                    newer.count += reads.count
            raise
