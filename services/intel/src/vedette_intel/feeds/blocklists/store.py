"""SQL for the entries of a blocklist."""

from math import log2

import msgspec

from vedette_intel.indicators import long_reads
from vedette_intel.indicators.marked.visibility import Reader
from vedette_intel.model import reputation
from vedette_runtime.db.queries import Queries, Where
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category
from vedette_schema.wire import Timestamp

_LINE = r"coalesce(array_to_string(pieces, E'\n'), value)"
_DETAILS = r"""E'\t' || json_build_array(pinned, vouched, community, categories,
    date_part('epoch', first_seen), date_part('epoch', last_seen), tlp)"""
_DETAILED_LINE = rf"coalesce(array_to_string(pieces, {_DETAILS} || E'\n'), value) || {_DETAILS}"
# When an entry falls below the threshold or expires, in seconds since 1970.
_LEAVES = """CASE WHEN pinned THEN 'Infinity' ELSE least(
    extract(epoch FROM expires_at)::float8,
    CASE WHEN %(all)s THEN 'Infinity' ELSE %(half_life)s * (greatest(
        '-Infinity', vouched, CASE WHEN %(strangers)s THEN community END) - %(level)s) END) END"""
_STRENGTH = "greatest(vouched, least(coalesce(community, '-Infinity'), %(now)s / %(half_life)s))"


class Selection(msgspec.Struct, frozen=True):
    type: IndicatorType
    threshold: int = reputation.LISTED
    category: Category | None = None


class Details(msgspec.Struct, array_like=True):
    """What follows each value and a tab, as JSON, when the entries are `detailed`."""

    pinned: bool
    vouched: reputation.Level
    community: reputation.Level
    categories: dict[str, int]
    first_seen: float
    last_seen: float
    tlp: int


class Entries(msgspec.Struct):
    text: list[str] = []  # pieces of whole lines
    # In seconds since 1970: when an entry last faded out, and when the next one will.
    faded: float | None = None
    fades: float | None = None


def _where(selection: Selection, condition: str) -> Where:
    where = Where(condition).equal(type=selection.type)
    return where.given("categories ? %(category)s", category=selection.category)


async def listed(db: Reader, selection: Selection, *, detailed: bool = False) -> Entries:
    """The default list. It reads the `listed` flag, which the expiry job keeps up to date."""
    where = _where(selection, "listed")
    sql = f"""SELECT {_DETAILED_LINE if detailed else _LINE} FROM indicators WHERE {where}
              ORDER BY pinned DESC, vouched DESC, number"""
    return Entries(await long_reads.text(db, sql, **where.params))


async def scoring(
    db: Reader, selection: Selection, now: Timestamp, *, detailed: bool = False
) -> Entries:
    """The list for any other threshold."""
    where = _where(selection, "protection IS NULL")
    needed = reputation.evidence_for(selection.threshold)
    params = where.params | {
        "now": now.timestamp(),
        "half_life": float(reputation.HALF_LIFE[selection.type]),
        "all": needed <= 0,
        "strangers": needed < reputation.COMMUNITY_CAP,
        "level": log2(needed) if needed > 0 else 0.0,
    }
    entries = await db.exactly(
        Entries,
        f"""SELECT max(leaves) FILTER (WHERE leaves <= %(now)s) AS faded,
                min(leaves) FILTER (WHERE leaves > %(now)s) AS fades
            FROM (SELECT {_LEAVES} AS leaves FROM indicators WHERE {where}) entries""",
        **params,
    )
    entries.text = await long_reads.text(
        db,
        f"""SELECT {_DETAILED_LINE if detailed else _LINE} FROM indicators
            WHERE {where} AND {_LEAVES} > %(now)s
            ORDER BY pinned DESC, {_STRENGTH} DESC NULLS LAST, number""",
        **params,
    )
    return entries


async def strictest(db: Queries, kind: IndicatorType) -> int:
    """The rank of the strictest marking that a list of this type may hold."""
    sql = "SELECT coalesce(max(tlp), 0) FROM indicators WHERE type = %(type)s AND status = 'active'"
    return int(await db.value(sql, type=kind))


async def serial(db: Queries, revision: str, changed_at: Timestamp) -> int:
    """An RPZ serial: the second of the list's last change, or the last serial plus one if larger.

    A row in `revisions` stores the change (`at`) and its serial (`sealed_until`), so that every
    worker gives the same number.
    """
    number: int = await db.value(
        """INSERT INTO revisions AS held (name, at, sealed_until) VALUES (%(name)s, %(at)s, %(at)s)
           ON CONFLICT (name) DO UPDATE SET at = excluded.at, sealed_until = CASE
               WHEN held.at = excluded.at THEN held.sealed_until
               ELSE greatest(excluded.at, held.sealed_until + interval '1 second') END
           RETURNING floor(extract(epoch FROM sealed_until))::bigint""",
        name=f"serial of {revision}",
        at=changed_at,
    )
    return number


async def seal(db: Queries, name: str, at: Timestamp, until: Timestamp) -> bool:
    """Have a revision's next change dated `until` or later. False if one came since `at`."""
    return bool(
        await db.execute(
            """UPDATE revisions SET sealed_until = greatest(sealed_until, %(until)s)
               WHERE name = %(name)s AND at = %(at)s""",
            name=name,
            at=at,
            until=until,
        )
    )


async def postdate(db: Queries, name: str, until: Timestamp) -> None:
    """Have a revision's last change, and so every later one, dated `until` or later."""
    sql = "UPDATE revisions SET at = %(until)s WHERE name = %(name)s AND at < %(until)s"
    await db.execute(sql, name=name, until=until)
