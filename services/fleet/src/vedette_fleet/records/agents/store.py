"""SQL for agents."""

import msgspec

from vedette_domain import feed_pages, page_size
from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import AgentState
from vedette_schema.fleet import Agent, AgentDetail, AgentStatus
from vedette_schema.wire import Collection, Timestamp, encode

AGENT = columns(Agent)
_NEWEST_FIRST = "registered_at DESC, id DESC"
_SLICE = 500  # more than the largest page, so only the unpaged list needs several slices
_LAST_SEEN = "coalesce(last_heartbeat, registered_at)"


class SilentAgent(msgspec.Struct):
    id: str
    org_id: str
    hostname: str
    last_seen: Timestamp


class Outage(msgspec.Struct):
    """A time when fleet itself was down, which does not count as an agent's silence."""

    began: Timestamp
    ended: Timestamp


async def insert(tx: Transaction, agents: list[tuple[Agent, str, bytes]]) -> None:
    """Each comes with the address that it connects from, and the salt of its key."""
    rows = [
        msgspec.structs.asdict(agent) | {"connects_from": address, "key_salt": rf"\x{salt.hex()}"}
        for agent, address, salt in agents
    ]
    await tx.execute(
        f"""INSERT INTO agents ({AGENT}, connects_from, key_salt)
            SELECT {AGENT}, connects_from, key_salt
            FROM json_populate_recordset(NULL::agents, %(rows)s)""",
        rows=records(rows),
    )
    for agent, _, _ in agents:
        tx.count("agents", agent.org_id)


async def get(db: Queries, agent_id: str) -> Agent | None:
    sql = f"SELECT {AGENT} FROM agents WHERE id = %(id)s"
    return await db.one(Agent, sql, id=agent_id)


async def remove(tx: Transaction, ids: list[str], *, final: bool) -> list[AgentState]:
    """Delete agents. If `final`, keep each key's hash, to tell its holder not to enrol again."""
    removed = await tx.all(
        AgentState,
        f"""WITH gone AS (DELETE FROM agents WHERE id = ANY(%(ids)s) RETURNING *),
            last_gap AS (INSERT INTO gaps SELECT org_id, id, {_LAST_SEEN}, %(now)s FROM gone
                         WHERE status <> 'online')
           INSERT INTO removed_agents SELECT id, org_id, hostname, registered_at, %(now)s,
               (SELECT hash FROM credentials WHERE id = gone.id COLLATE "default" AND %(final)s)
           FROM gone
           RETURNING id, org_id, true AS removed""",
        now=tx.now,
        ids=ids,
        final=final,
    )
    for agent in removed:
        tx.count("agents", agent.org_id, -1)
    return removed


async def copies_of(db: Queries, agent: Agent) -> list[str]:
    """The hostnames of the other agents that were cloned from the same original."""
    sql = "SELECT hostname FROM agents WHERE origin = %(origin)s AND id <> %(id)s ORDER BY 1"
    return await db.values(sql, origin=agent.reporter, id=agent.id)


async def was_removed_for_good(db: Queries, key_hash: str) -> bool:
    sql = "SELECT EXISTS (SELECT FROM removed_agents WHERE key_hash = %(hash)s)"
    return bool(await db.value(sql, hash=key_hash))


async def key_salt(db: Queries, agent_id: str) -> bytes | None:
    salt: bytes | None = await db.value(
        "SELECT key_salt FROM agents WHERE id = %(id)s", id=agent_id
    )
    return salt


async def states_after(db: Queries, after: str) -> list[AgentState]:
    return await db.all(
        AgentState,
        """SELECT id, org_id, false AS removed FROM agents WHERE id > %(after)s
           UNION ALL SELECT id, org_id, true FROM removed_agents WHERE id > %(after)s
           ORDER BY id LIMIT 500""",
        after=after,
    )


async def page(
    db: Queries,
    org_id: str | None,
    status: AgentStatus | None,
    hostname: str | None,
    part: str | None,
    tags: list[str],
    window: Window,
) -> Collection[msgspec.Raw]:
    """List agents as encoded JSON. It works in slices, as 10,000 would stall the event loop."""
    where = (
        Where()
        .equal(status=status)
        .given("lower(hostname) = lower(%(hostname)s)", hostname=hostname)
        .given("strpos(lower(hostname), lower(%(part)s)) > 0", part=part)
        .given("tags @> %(tags)s::text[]", tags=tags or None)
    )
    total = None if where else await db.total("agents", org_id)
    first = await db.page(
        Agent,
        select=AGENT,
        source="agents",
        where=where.equal(org_id=org_id),
        order=_NEWEST_FIRST,
        window=Window(window.page, min(window.limit, _SLICE)),
        total=total,
    )
    agents = first.data
    encoded = [msgspec.Raw(encode(agent)) for agent in agents]
    size = sum(map(len, encoded))
    while len(agents) == _SLICE and len(encoded) < window.limit and size <= page_size.MAX_BYTES:
        agents = await db.all(
            Agent,
            f"""SELECT {AGENT} FROM agents WHERE {where} AND (registered_at, id) < (%(at)s, %(id)s)
                ORDER BY {_NEWEST_FIRST} LIMIT {_SLICE}""",
            **where.params,
            at=agents[-1].registered_at,
            id=agents[-1].id,
        )
        encoded += [msgspec.Raw(encode(agent)) for agent in agents]
        size += sum(map(len, encoded[len(encoded) - len(agents) :]))
    if window.limit > _SLICE and size > page_size.MAX_BYTES:
        window = Window(1, feed_pages.fitting(map(len, encoded), page_size.MAX_BYTES))
    return window.of(encoded[: window.limit], first.pagination.total)


async def detail(db: Queries, agent_id: str, now: Timestamp) -> AgentDetail | None:
    return await db.one(
        AgentDetail,
        f"""SELECT {AGENT}, cpu, memory, uptime, policy_error, bundle_version,
                enforcement_error, watch_error, problems, addresses, never_block, vouches,
                capabilities,
                coalesce(confirmed_version, 'v' || fetched_version) AS active_policy_version,
                (SELECT count(*) FROM threats WHERE agent_id = agents.id
                 AND timestamp >= %(now)s - interval '24 hours') AS recent_threats
            FROM agents WHERE id = %(id)s""",
        id=agent_id,
        now=now,
    )


async def shared_bundle_at(db: Queries, org_id: str) -> Timestamp:
    """The version of the organisation's update without its marked entries."""
    at: Timestamp = await db.value(
        """SELECT greatest(at, (SELECT at FROM org_bundles WHERE org_id = %(org_id)s))
           FROM bundle""",
        org_id=org_id,
    )
    return at


async def retag(tx: Transaction, agent_id: str, tags: list[str]) -> None:
    await tx.execute("UPDATE agents SET tags = %(tags)s WHERE id = %(id)s", id=agent_id, tags=tags)


_NOTE_LATE = f"""INSERT INTO late_agents SELECT id, status, {_LAST_SEEN} FROM agents
    WHERE status <> 'offline' AND {_LAST_SEEN} < (TABLE late_scan)"""


async def last_scan(tx: Transaction) -> Timestamp | None:
    """The `silent_since` of the last `scan_for_late`."""
    since: Timestamp | None = await tx.value("TABLE late_scan")
    return since


async def scan_for_late(tx: Transaction, silent_since: Timestamp) -> None:
    """This reads every agent. An index on the time would make each heartbeat write to them all."""
    await tx.execute(
        """WITH old_agents AS (DELETE FROM late_agents), scans AS (DELETE FROM late_scan)
           INSERT INTO late_scan VALUES (%(since)s)""",
        since=silent_since,
    )
    await tx.execute(_NOTE_LATE)


async def take_due(
    tx: Transaction, status: AgentStatus, silent_since: Timestamp, limit: int
) -> list[str]:
    """Take agents off the list of late ones. Some may have been heard since it was made."""
    return await tx.values(
        """DELETE FROM late_agents WHERE id = ANY (ARRAY(
               SELECT id FROM late_agents WHERE status = %(status)s AND last_seen < %(since)s
               ORDER BY last_seen LIMIT %(limit)s)) RETURNING id""",
        status=status,
        since=silent_since,
        limit=limit,
    )


async def put_back_late(tx: Transaction, ids: list[str]) -> list[AgentStatus]:
    """List again those of these agents that are still late, and return their statuses."""
    return await tx.values(f"{_NOTE_LATE} AND id = ANY(%(ids)s) RETURNING status", ids=ids)


async def demote(
    tx: Transaction, ids: list[str], old: AgentStatus, new: AgentStatus, silent_since: Timestamp
) -> list[SilentAgent]:
    """Change the status of those that are silent, skipping any whose heartbeat is being stored.

    `|| ''` keeps the planner off the index on `status`, by which it would read every stale agent.
    """
    return await tx.all(
        SilentAgent,
        f"""UPDATE agents SET status = %(new)s WHERE id = ANY (ARRAY(
                SELECT id FROM agents WHERE id = ANY(%(ids)s) AND status || '' = %(old)s
                    AND {_LAST_SEEN} < %(since)s FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING id, org_id, hostname, {_LAST_SEEN} AS last_seen""",
        ids=ids,
        old=old,
        new=new,
        since=silent_since,
    )


async def offline_since(tx: Transaction, before: Timestamp, limit: int) -> list[str]:
    return await tx.values(
        f"""SELECT id FROM agents WHERE status = 'offline' AND {_LAST_SEEN} < %(before)s
            LIMIT %(limit)s FOR UPDATE SKIP LOCKED""",
        before=before,
        limit=limit,
    )


async def note_running(tx: Transaction) -> Timestamp:
    """Record that fleet is running now, and return when it was last recorded."""
    await tx.lock("uptime")  # or workers that start together would each record the same outage
    seen_at: Timestamp = await tx.value(
        """UPDATE uptime SET seen_at = greatest(uptime.seen_at, %(now)s) FROM uptime earlier
           RETURNING earlier.seen_at""",
        now=tx.now,
    )
    return seen_at


async def add_outage(tx: Transaction, outage: Outage) -> None:
    await tx.execute(
        "INSERT INTO outages VALUES (%(began)s, %(ended)s)", **msgspec.structs.asdict(outage)
    )


async def recent_outages(tx: Transaction) -> list[Outage]:
    return await tx.all(Outage, "SELECT began, ended FROM outages ORDER BY ended DESC LIMIT 100")
