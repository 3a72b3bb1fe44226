"""SQL for exposures, and for the index of what events mention."""

from collections.abc import Sequence

import msgspec

from vedette_domain.bulk import batch, rows_of
from vedette_runtime.db.queries import Queries, Where, Window, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.attacks import (
    BRUTE_FORCE,
    MALWARE_DETECTED,
    MATCH_KEYS,
    SIGN_IN,
    SUSPICIOUS_LOG,
    SUSPICIOUS_PROCESS,
    SUSPICIOUS_SIGN_IN,
    WEB_ATTACK,
)
from vedette_schema.events import IndicatorChange
from vedette_schema.exposures import ExposedHost, Exposure
from vedette_schema.wire import Collection, Object, Timestamp

_MAX_HOSTS = 100
_MAX_COVERED = 10_000

# SQL for the mentioned indicators within the entry `listed`: a range's addresses, or a domain's
# subdomains. The CASE keeps PostgreSQL from casting a value of another type to `inet`.
_WITHIN = """SELECT id, value FROM mentioned WHERE listed.type = 'ip' AND id <> listed.id
        AND address <<= CASE WHEN listed.type = 'ip' THEN listed.value::inet END
        AND coalesce(address <<= ANY(listed.pieces::inet[]), true)
    UNION ALL SELECT id, value FROM mentioned WHERE listed.type = 'domain' AND id <> listed.id
        AND name >= reverse('.' || listed.value) AND name < reverse('.' || listed.value) || '~'"""

# SQL for whether an event's attacker was reported to intel. A listing that such an event may have
# caused is no exposure. Keep this in step with `telemetry/sharing.py`.
_WAS_SHARED = f"""(org_id IN (SELECT id FROM organisations WHERE share_intel)
    AND type NOT IN ('{SUSPICIOUS_SIGN_IN}', '{SUSPICIOUS_LOG}', '{SUSPICIOUS_PROCESS}')
    AND (type <> '{MALWARE_DETECTED}' OR NOT details ?| '{{{",".join(MATCH_KEYS)}}}')
    AND (type NOT IN ('{BRUTE_FORCE}', '{WEB_ATTACK}')
        OR type = '{BRUTE_FORCE}' AND severity IN ('high', 'critical') OR EXISTS (
        SELECT FROM attacks WHERE attacks.org_id = threats.org_id COLLATE "default"
            AND address = attacker)))"""

_SEEN = "org_id, indicator_id, type, value, count, host_count, hosts, first_seen, last_seen"
_SHARED = f"SELECT {_SEEN}, found_at, false AS marked FROM exposures"
# An exposure that is in both tables is shown as unmarked, with the more recent figures.
_MERGED = f"""SELECT DISTINCT ON (org_id, indicator_id) {_SEEN},
        min(found_at) OVER same AS found_at, bool_and(marked) OVER same AS marked
    FROM ({_SHARED} UNION ALL SELECT {_SEEN}, found_at, true FROM marked_exposures
          WHERE org_id = %(marked_org)s) either
    WINDOW same AS (PARTITION BY org_id, indicator_id)
    ORDER BY org_id, indicator_id, last_seen DESC, count DESC"""
_IS_LISTED = """EXISTS (SELECT FROM entries WHERE id = indicator_id AND listed OFFSET 0)
    OR EXISTS (SELECT FROM marked_entries WHERE org_id = shown.org_id AND org_id = %(marked_org)s
               AND id = indicator_id AND listed OFFSET 0)"""


def _table(marked: bool) -> str:
    """Marked exposures have their own table, so that they change no row that outsiders read."""
    return "marked_exposures" if marked else "exposures"


def _search(table: str) -> str:
    """SQL that finds and saves the exposures to a batch of entries.

    Most entries match nothing, so events are read only for what `mentioned` has, and `OFFSET 0`
    holds the planner to one probe of each index. Events that are not in it yet are matched later.
    """
    return f"""
    WITH events AS (
        SELECT DISTINCT org_id, listed.id, listed.type, listed.value, seen.id AS event, agent_id,
            hostname, timestamp
        FROM {rows_of("entries")} listed, LATERAL (
            SELECT id, listed.value FROM mentioned WHERE id = listed.id
            UNION ALL {_WITHIN} OFFSET 0) covered, LATERAL (
            (SELECT id, org_id, agent_id, hostname, type, attacker, timestamp,
                 {_WAS_SHARED} AS shared FROM threats
             WHERE attacker = covered.value OR indicators @> ARRAY[covered.id] OFFSET 0)
            UNION ALL SELECT id, org_id, agent_id, hostname, '{SIGN_IN}', NULL, timestamp, false
            FROM sign_ins WHERE address = covered.value OFFSET 0) seen
        WHERE EXISTS (SELECT FROM mentioned)  -- evaluated once, before the batch is unpacked
            AND seen.type <> 'blocklist_hit' AND org_id = coalesce(%(org_id)s, org_id) AND NOT (
            shared AND (attacker IS NOT DISTINCT FROM listed.value
                        OR listed.type = 'hash' AND seen.type = 'malware_detected'))),
    hosts AS (
        SELECT org_id, id, type, value, agent_id, max(hostname) AS hostname, count(*),
            min(timestamp) AS first_seen, max(timestamp) AS last_seen,
            row_number() OVER (PARTITION BY org_id, id ORDER BY count(*) DESC, agent_id) AS place
        FROM events GROUP BY org_id, id, type, value, agent_id),
    saved AS (
        INSERT INTO {table} AS old ({_SEEN}, found_at)
        SELECT org_id, id, type, value, sum(count), count(*),
            jsonb_agg(jsonb_build_object('agentId', agent_id, 'hostname', hostname, 'count', count)
                      ORDER BY place) FILTER (WHERE place <= {_MAX_HOSTS}),
            min(first_seen), max(last_seen), %(now)s
        FROM hosts GROUP BY org_id, id, type, value
        ON CONFLICT (org_id, indicator_id) DO UPDATE SET count = excluded.count,
            host_count = excluded.host_count, hosts = excluded.hosts,
            first_seen = excluded.first_seen, last_seen = excluded.last_seen
            WHERE excluded.count > old.count OR excluded.last_seen > old.last_seen
        RETURNING org_id, indicator_id, value)
    SELECT org_id, count(*), (array_agg(value ORDER BY value))[:10] AS values FROM saved
    WHERE NOT EXISTS (  -- as they were before this statement
            SELECT FROM {table} WHERE org_id = saved.org_id AND indicator_id = saved.indicator_id)
        AND NOT EXISTS (
            SELECT FROM exposures WHERE org_id = saved.org_id AND indicator_id = saved.indicator_id)
    GROUP BY org_id ORDER BY org_id"""


class NewExposures(msgspec.Struct):
    org_id: str
    count: int
    values: list[str]


class ArrivedEvent(msgspec.Struct):
    """The fields of a new event that matching needs. Events that agree in all are read as one."""

    org_id: str
    shared: bool
    type: str
    attacker: str | None
    indicators: list[str] | None
    details: Object | None


class CoveredIndicator(msgspec.Struct):
    id: str
    value: str | None  # set on an address, which an event may have as its attacker


class MentionedIndicator(CoveredIndicator):
    address: str | None
    name: str | None


class ListedEntry(IndicatorChange, kw_only=True):
    """An entry to search one organisation's events for."""

    org_id: str
    marked: bool


async def lock(tx: Transaction) -> None:
    await tx.lock("exposures")


async def search(
    tx: Transaction, listed: Sequence[IndicatorChange], org_id: str | None, *, marked: bool
) -> list[NewExposures]:
    """Save the exposures to these indicators, and sum up those that are new."""
    found = await tx.all(
        NewExposures, _search(_table(marked)), **batch(listed), org_id=org_id, now=tx.now
    )
    for news in [] if marked else found:
        tx.count("exposures", news.org_id, news.count)
    return found


async def covered_by(db: Queries, indicator: IndicatorChange) -> list[CoveredIndicator]:
    sql = f"""SELECT covered.* FROM {rows_of("entries")} listed, LATERAL (
                  SELECT listed.id, listed.value UNION ALL {_WITHIN}) covered
              LIMIT {_MAX_COVERED}"""
    return await db.all(CoveredIndicator, sql, **batch([indicator]))


async def has_unmatched(db: Queries) -> bool:
    sql = "SELECT EXISTS (SELECT FROM receipts WHERE number > (SELECT receipt FROM matched))"
    return bool(await db.value(sql))


async def last_receipt(db: Queries) -> int:
    return int(await db.value("SELECT number FROM receipt_head"))


async def last_matched(db: Queries) -> int:
    return int(await db.value("SELECT receipt FROM matched"))


async def take_arrivals(tx: Transaction, most: int) -> tuple[list[ArrivedEvent], int]:
    """The events of the next batches, and how many batches those were."""
    batches = await tx.values(
        f"""WITH next AS (
                SELECT number, batch FROM receipts WHERE number > (SELECT receipt FROM matched)
                ORDER BY number LIMIT {most}),
            moved AS (
                UPDATE matched SET receipt = coalesce((SELECT max(number) FROM next), receipt))
            SELECT batch FROM next"""
    )
    events = await tx.all(
        ArrivedEvent,
        f"""SELECT DISTINCT events.*
            FROM unnest(%(batches)s::text[]) batch, LATERAL (
                SELECT org_id, type, attacker, indicators, {_WAS_SHARED} AS shared,
                    CASE WHEN indicators IS NOT NULL THEN details END AS details
                FROM threats WHERE id > batch AND id < batch || '~'
                UNION ALL SELECT org_id, '{SIGN_IN}', address, NULL, false, NULL
                FROM sign_ins WHERE id > batch AND id < batch || '~' OFFSET 0) events""",
        batches=batches,
    )
    return events, len(batches)


async def note_mentioned(tx: Transaction, mentioned: list[MentionedIndicator]) -> None:
    await tx.execute(
        """INSERT INTO mentioned SELECT id, value, address, name, %(now)s
           FROM json_populate_recordset(NULL::mentioned, %(rows)s)
           ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at,
                   value = coalesce(mentioned.value, excluded.value),
                   address = coalesce(mentioned.address, excluded.address),
                   name = coalesce(mentioned.name, excluded.name)
               WHERE mentioned.seen_at < excluded.seen_at - interval '1 day'
                   OR num_nonnulls(mentioned.address, mentioned.name)
                       < num_nonnulls(excluded.address, excluded.name)""",
        rows=records(mentioned),
        now=tx.now,
    )


async def listed(
    db: Queries, org_id: str, ids: list[str], addresses: list[str]
) -> list[ListedEntry]:
    """The listed entries with these ids, and the listed ranges around these addresses."""

    def among(entries: str, condition: str, marked: str) -> str:
        select = f"SELECT id, type, value, pieces, %(org_id)s::text AS org_id, {marked} AS marked"
        return f"""{select} FROM {entries} WHERE id = ANY(%(ids)s) AND {condition}
            UNION {select} FROM unnest(%(addresses)s::inet[]) address
            JOIN {entries} ON net >> address WHERE {condition}"""

    # PostgreSQL evaluates the EXISTS once, and skips every probe if there are no marked entries.
    own = """listed AND org_id = %(org_id)s
        AND EXISTS (SELECT FROM marked_entries WHERE org_id = %(org_id)s)"""
    return await db.all(
        ListedEntry,
        f"{among('entries', 'listed', 'false')} UNION {among('marked_entries', own, 'true')}",
        org_id=org_id,
        ids=ids,
        addresses=addresses,
    )


async def mark_outdated(tx: Transaction, org_id: str, ids: list[str], *, marked: bool) -> set[str]:
    """Flag existing exposures to these indicators for recounting, and return their ids."""
    sql = f"""UPDATE {_table(marked)} SET outdated = true
              WHERE org_id = %(org_id)s AND indicator_id = ANY(%(ids)s) RETURNING indicator_id"""
    return set(await tx.values(sql, org_id=org_id, ids=ids))


async def any_outdated(db: Queries, org_id: str | None) -> bool:
    where = Where("outdated").equal(org_id=org_id)
    sql = f"""SELECT EXISTS (SELECT FROM exposures WHERE {where})
              OR EXISTS (SELECT FROM marked_exposures WHERE {where})"""
    return bool(await db.value(sql, **where.params))


async def take_outdated(tx: Transaction, org_id: str | None) -> list[ListedEntry]:
    where = Where("outdated").equal(org_id=org_id)
    return await tx.all(
        ListedEntry,
        f"""WITH shared AS (
                UPDATE exposures SET outdated = false WHERE {where}
                RETURNING org_id, indicator_id AS id, type, value, false AS marked,
                    (SELECT pieces FROM entries WHERE id = indicator_id)),
            marked AS (
                UPDATE marked_exposures own SET outdated = false WHERE {where}
                RETURNING org_id, indicator_id, type, value, true,
                    (SELECT pieces FROM marked_entries
                     WHERE org_id = own.org_id AND id = indicator_id))
            TABLE shared UNION ALL TABLE marked""",
        **where.params,
    )


async def page(
    db: Queries,
    org_id: str | None,
    marked_org: str | None,
    since: Timestamp | None,
    address: str | None,
    window: Window,
) -> Collection[Exposure]:
    """List exposures, including the marked ones of `marked_org` if `org_id` covers it."""
    merged = org_id in (None, marked_org) and await db.value(
        "SELECT EXISTS (SELECT FROM marked_exposures WHERE org_id = %(org_id)s)", org_id=marked_org
    )
    where = Where(marked_org=marked_org).equal(org_id=org_id)
    # Only CASE keeps the cast away from values that are not addresses.
    where.given("CASE WHEN type = 'ip' THEN value::inet && %(address)s::inet END", address=address)
    found = await db.page(
        Exposure,
        select=f"{_SEEN}, found_at, {_IS_LISTED} AS listed, marked",
        source=f"({_MERGED if merged else _SHARED}) shown",
        where=where.given("found_at >= %(since)s", since=since),
        order="found_at DESC, org_id, indicator_id",
        window=window,
        total=None if since or address or merged else await db.total("exposures", org_id),
    )
    for exposure in found.data:
        exposure.hosts = msgspec.convert(exposure.hosts, list[ExposedHost])
    return found
