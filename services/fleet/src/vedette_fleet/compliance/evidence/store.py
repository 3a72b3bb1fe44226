"""SQL for reports, their signing keys, and the figures that go into them."""

from typing import TypeVar

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema import evidence
from vedette_schema.evidence import EvidenceSummary
from vedette_schema.wire import Collection, Timestamp

Row = TypeVar("Row")
_SUMMARY = columns(EvidenceSummary)

# The agents that existed in the period, and their gaps in coverage, clipped to the period.
_COVERAGE = """WITH hosts AS (
        SELECT id AS agent_id, hostname, registered_at, NULL::timestamptz AS removed_at
        FROM agents WHERE org_id = %(org_id)s AND registered_at < %(until)s
        UNION ALL SELECT id, hostname, registered_at,
            CASE WHEN removed_at < %(until)s THEN removed_at END
        FROM removed_agents
        WHERE org_id = %(org_id)s AND registered_at < %(until)s AND removed_at >= %(start)s),
    silences AS (
        SELECT agent_id, greatest(began, %(start)s) AS began, least(ended, %(until)s) AS ended
        FROM (SELECT agent_id, began, ended FROM gaps WHERE org_id = %(org_id)s
              UNION ALL SELECT id, coalesce(last_heartbeat, registered_at), 'infinity'
              FROM agents WHERE org_id = %(org_id)s AND status <> 'online') whole
        WHERE began < %(until)s AND ended > %(start)s),
    covered AS (
        SELECT agent_id, hostname, registered_at, removed_at, count(began) AS gaps,
            coalesce(extract(epoch FROM sum(ended - began)), 0)::bigint AS gap_seconds
        FROM hosts LEFT JOIN silences USING (agent_id) GROUP BY 1, 2, 3, 4)"""
_IN_PERIOD = "org_id = %(org_id)s AND {0} >= %(start)s AND {0} < %(until)s"
# Blocks and approvals are reported as they stood at the period's end.
_BLOCKS = """SELECT value, created_at, created_by,
        reason || CASE scope WHEN 'host' THEN ', on ' || hostname ELSE '' END AS reason,
        CASE WHEN ended_at < %(until)s THEN status ELSE 'active' END AS status,
        CASE WHEN ended_at < %(until)s THEN ended_at END AS ended_at,
        CASE WHEN ended_at < %(until)s THEN outcome END AS outcome
    FROM blocks WHERE org_id = %(org_id)s AND created_at < %(until)s
        AND (ended_at IS NULL OR ended_at >= %(start)s) ORDER BY created_at, id"""
_APPROVALS = """SELECT hostname, action, requested_at,
        CASE WHEN decided_at < %(until)s THEN status ELSE 'pending' END AS status,
        CASE WHEN decided_at < %(until)s THEN decided_at END AS decided_at,
        CASE WHEN decided_at < %(until)s THEN decided_by END AS decided_by,
        CASE WHEN decided_at < %(until)s THEN reason END AS reason
    FROM approvals WHERE org_id = %(org_id)s AND requested_at < %(until)s
        AND (decided_at IS NULL OR decided_at >= %(start)s) ORDER BY requested_at, id"""
_LISTS: dict[type, str] = {
    evidence.CoveredAgent: f"""{_COVERAGE} SELECT * FROM covered
        ORDER BY gap_seconds DESC, hostname, agent_id""",
    evidence.CoverageGap: f"""{_COVERAGE} SELECT agent_id, hostname, began, ended
        FROM silences JOIN hosts USING (agent_id) ORDER BY began, agent_id""",
    # The policies published in the period, and earlier ones that were in force during any of it.
    evidence.PolicyRecord: """SELECT 'v' || version AS version, name, tags, created_at,
            CASE WHEN org_id IS NULL THEN 'the operator' ELSE created_by END AS created_by,
            (SELECT count(*) FROM confirmations WHERE org_id = %(org_id)s
                AND version = policies.version AND at < %(until)s) AS confirmed
        FROM policies WHERE (org_id = %(org_id)s OR org_id IS NULL) AND created_at < %(until)s
            AND coalesce(withdrawn_at >= %(start)s, true)
            AND NOT EXISTS (SELECT FROM policies later
                WHERE later.created_at < %(start)s AND later.tags <@ policies.tags
                    AND coalesce(later.withdrawn_at >= %(until)s, true)
                    AND later.version > policies.version AND (later.org_id = %(org_id)s
                        OR later.org_id IS NULL AND policies.org_id IS NULL))
        ORDER BY policies.version""",
    evidence.Confirmation: f"""{_COVERAGE} SELECT 'v' || version AS version, agent_id, hostname, at
        FROM confirmations JOIN hosts USING (agent_id) WHERE {_IN_PERIOD.format("at")}
        ORDER BY at, agent_id, confirmations.version""",
    evidence.BlockRecord: _BLOCKS,
    evidence.ApprovalRecord: _APPROVALS,
}


class Period(msgspec.Struct):
    org_id: str
    start: Timestamp
    until: Timestamp

    @property
    def params(self) -> dict[str, object]:
        return msgspec.structs.asdict(self)


class History(msgspec.Struct):
    began: Timestamp
    pruned_before: Timestamp


class Key(msgspec.Struct):
    public_key: str
    salt: bytes
    created_at: Timestamp


class StoredReport(EvidenceSummary):
    file: bytes


async def listed(db: Queries, row: type[Row], period: Period, limit: int) -> list[Row]:
    return await db.all(row, f"{_LISTS[row]} LIMIT {limit}", **period.params)


async def by_status(db: Queries, row: type, period: Period) -> dict[str, int]:
    sql = f"SELECT status, count(*) FROM ({_LISTS[row]}) told GROUP BY 1 ORDER BY 1"
    return await db.ranked(sql, **period.params)


async def coverage(db: Queries, period: Period) -> evidence.Totals:
    return await db.exactly(
        evidence.Totals,
        f"""{_COVERAGE} SELECT count(*) AS agents,
                count(*) FILTER (WHERE gaps > 0) AS agents_with_gaps,
                coalesce(sum(gaps), 0)::bigint AS gaps,
                coalesce(sum(gap_seconds), 0)::bigint AS gap_seconds FROM covered""",
        **period.params,
    )


async def threats_by_severity(db: Queries, period: Period) -> dict[str, int]:
    where = _IN_PERIOD.format("timestamp")
    sql = f"SELECT severity, count(*) FROM threats WHERE {where} GROUP BY 1"
    return await db.ranked(sql, **period.params)


async def history(db: Queries) -> History:
    return await db.exactly(History, "SELECT began, pruned_before FROM history")


async def record_retention_horizon(tx: Transaction, before: Timestamp) -> None:
    """Record how far events have been pruned.

    Reports then still warn of a pruned period after the operator lengthens the retention.
    """
    await tx.execute(
        "UPDATE history SET pruned_before = greatest(pruned_before, %(at)s)", at=before
    )


async def keys(db: Queries) -> list[Key]:
    return await db.all(Key, f"SELECT {columns(Key)} FROM evidence_keys ORDER BY number DESC")


async def add_key(tx: Transaction, key: Key) -> None:
    sql = f"INSERT INTO evidence_keys ({columns(Key)}) VALUES ({placeholders(Key)})"
    await tx.execute(sql, **msgspec.structs.asdict(key))


async def lock_chain(tx: Transaction, org_id: str) -> EvidenceSummary | None:
    """Returns the last report. The lock is held until the commit, so the chain cannot fork."""
    await tx.lock(f"evidence {org_id}")
    sql = f"SELECT {_SUMMARY} FROM evidence WHERE org_id = %(id)s ORDER BY number DESC LIMIT 1"
    return await tx.one(EvidenceSummary, sql, id=org_id)


async def insert(tx: Transaction, report: StoredReport) -> None:
    sql = f"INSERT INTO evidence ({columns(StoredReport)}) VALUES ({placeholders(StoredReport)})"
    await tx.execute(sql, **msgspec.structs.asdict(report))


async def get(db: Queries, report_id: str, org_id: str | None) -> StoredReport | None:
    where = Where().equal(id=report_id, org_id=org_id)
    sql = f"SELECT {columns(StoredReport)} FROM evidence WHERE {where}"
    return await db.one(StoredReport, sql, **where.params)


async def page(db: Queries, org_id: str | None, window: Window) -> Collection[EvidenceSummary]:
    return await db.page(
        EvidenceSummary,
        select=_SUMMARY,
        source="evidence",
        where=Where().equal(org_id=org_id),
        order="number DESC" if org_id else "created_at DESC, number DESC, id",
        window=window,
    )
