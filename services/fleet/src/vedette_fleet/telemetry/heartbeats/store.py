"""SQL for heartbeats, and for the state of hosts."""

import msgspec
from msgspec.structs import asdict

from vedette_fleet.enforcement.actions.store import WAITING_ORDERS
from vedette_fleet.enforcement.approvals.store import RECENT_VERDICTS
from vedette_fleet.enforcement.policies.store import PENDING
from vedette_fleet.telemetry.heartbeats.identity import IdentityHolder
from vedette_runtime.db.queries import Queries, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.fleet import HostState
from vedette_schema.wire import Timestamp

_SAVED = [
    *dict.fromkeys(HostState.__struct_fields__ + IdentityHolder.__struct_fields__),
    "host_digest",
]


class LockedAgent(IdentityHolder):
    id: str
    org_id: str
    hostname: str


class Addresses(msgspec.Struct):
    id: str
    org_id: str
    own: list[str]
    never_block: list[str]


class HostReport(msgspec.Struct):
    state: HostState
    digest: str


async def lock(tx: Transaction, ids: list[str]) -> list[LockedAgent]:
    sql = f"""SELECT {columns(LockedAgent)} FROM agents WHERE id = ANY(%(ids)s)
              ORDER BY id FOR NO KEY UPDATE"""
    return await tx.all(LockedAgent, sql, ids=ids)


async def save(tx: Transaction, hosts: list[tuple[LockedAgent, HostReport]]) -> None:
    rows = [
        asdict(host.state) | asdict(agent) | {"host_digest": host.digest} for agent, host in hosts
    ]
    await tx.execute(
        f"""UPDATE agents SET {", ".join(f"{name} = new.{name}" for name in _SAVED)}
            FROM json_populate_recordset(NULL::agents, %(rows)s) new WHERE agents.id = new.id""",
        rows=records(rows),
    )


async def addresses(tx: Transaction, ids: list[str]) -> list[Addresses]:
    sql = """SELECT id, org_id, addresses || ip || connects_from AS own, never_block
             FROM agents WHERE id = ANY(%(ids)s)"""
    return await tx.all(Addresses, sql, ids=ids)


_AWAY = "(status <> 'online' OR last_heartbeat IS NULL)"


class Beat(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    within: str | None = None  # the organisation that the caller is confined to
    connects_from: str | None = None
    uptime: float | None = None
    cpu: float | None = None
    memory: float | None = None
    version: str | None = None
    policy_version: str | None = None
    policy_error: str | None = None
    bundle_version: str | None = None
    bundle_at: Timestamp | None = None
    host_digest: str | None = None
    beat: int | None = None
    nonce: str | None = None


class BeatResult(msgspec.Struct, gc=False):
    id: str
    org_id: str
    hostname: str
    ip: str
    host_digest: str | None
    nonce: str | None
    returned: bool
    pending: int
    verdicts: msgspec.Raw | None
    orders: msgspec.Raw | None
    bundle_at: Timestamp


async def beat(
    db: Queries, beats: list[Beat], now: Timestamp, *, returns: bool
) -> list[BeatResult]:
    """Store heartbeats, and return what each agent's answer needs.

    Unless `returns` is set, it skips agents that come back online or whose host has changed, since
    those need more work. Rows are locked in the order of their ids, so that workers cannot
    deadlock.
    """
    return await db.all(
        BeatResult,
        f"""WITH beat AS (
               SELECT given.*, {_AWAY} AS returned
               FROM json_to_recordset(%(beats)s) AS given (id text, within text,
                   connects_from text, uptime float8, cpu float8, memory float8, version text,
                   policy_version text, policy_error text, bundle_version text,
                   bundle_at timestamptz, host_digest text, beat bigint, nonce text)
               JOIN agents ON agents.id = given.id AND org_id = coalesce(within, org_id)
               WHERE %(returns)s OR NOT {_AWAY}
                   AND coalesce(given.connects_from = agents.connects_from, true)
                   AND (given.host_digest IS NULL OR given.host_digest = agents.host_digest
                       AND (given.nonce IS NULL OR given.beat > agents.beat))
               ORDER BY agents.id FOR NO KEY UPDATE OF agents)
           UPDATE agents SET status = 'online', last_heartbeat = %(now)s, key_salt = NULL,
               connects_from = coalesce(beat.connects_from, agents.connects_from),
               beat = coalesce(beat.beat, agents.beat), nonce = coalesce(beat.nonce, agents.nonce),
               uptime = coalesce(beat.uptime, agents.uptime),
               cpu = coalesce(beat.cpu, agents.cpu),
               memory = coalesce(beat.memory, agents.memory),
               version = coalesce(beat.version, agents.version),
               bundle_version = coalesce(beat.bundle_version, agents.bundle_version),
               bundle_at = CASE WHEN beat.bundle_version IS NULL THEN agents.bundle_at
                   WHEN beat.bundle_at <= (SELECT last FROM bundle) THEN beat.bundle_at END,
               confirmed_version = coalesce(beat.policy_version, confirmed_version),
               policy_error = CASE WHEN coalesce(beat.policy_version, beat.policy_error) IS NULL
                   THEN agents.policy_error ELSE nullif(left(beat.policy_error, 1000), '') END
           FROM beat WHERE agents.id = beat.id
           RETURNING agents.id, org_id, hostname, ip, agents.host_digest, agents.nonce,
               returned, {PENDING} AS pending,
               {RECENT_VERDICTS} AS verdicts, {WAITING_ORDERS} AS orders,
               greatest((SELECT at FROM bundle),
                   (SELECT greatest(at, marked_at) FROM org_bundles
                    WHERE org_id = agents.org_id)) AS bundle_at""",
        beats=records(beats),
        now=now,
        returns=returns,
    )
