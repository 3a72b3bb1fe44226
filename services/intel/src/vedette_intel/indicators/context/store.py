"""SQL for reading imported context, for tags and notes, and for erasing both."""

import msgspec

from vedette_intel.indicators.context.audience import (
    IS_MEMBER,
    SEES_ANNOTATION,
    SEES_CLAIM,
    Audience,
)
from vedette_intel.model.context import Context
from vedette_runtime.db.queries import Queries, Where, Window, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Annotation, AnnotationKind
from vedette_schema.markings import TLPS, rank
from vedette_schema.text import fold
from vedette_schema.wire import Collection

_MAX_CLAIMS_SHOWN = 20
_TLP = f"(ARRAY{list(TLPS)})[tlp + 1] AS tlp"
_ANNOTATION = f"id, value, kind, text, {_TLP}, created_by, created_at"
_ASKED = "json_array_elements_text(%(ids)s) AS asked (subject)"
# Ids are random, so ties go by what is said.
_OWN_FIRST = "is_own DESC, at DESC, source, context::text, origin, object, tlp"
_ROW_BYTES = 400  # about what an answer takes for one row's other fields


class Said(msgspec.Struct, gc=False):
    """A claim's context, which is None where it did not fit."""

    indicator_id: str
    origin: str
    source: str
    tlp: int
    is_own: bool
    name: str | None  # of its import, if the audience may know it
    context: Context | None


class Written(Annotation, kw_only=True):
    """An annotation. Where it does not fit, its text is left out."""

    fits: bool


class Erasure(msgspec.Struct):
    org_id: str
    after_id: str


async def said_of(db: Queries, audience: Audience, ids: list[str], room: int) -> list[Said]:
    """About `room` bytes for each indicator: the audience's own first, and then the latest."""
    sql = f"""SELECT indicator_id, origin, source, tlp, is_own,
            (SELECT name FROM imports WHERE id = origin AND is_own
                 AND (said.tlp = 0 OR imports.tlp <= %(reader_ceiling)s)) AS name,
            CASE WHEN row_number() OVER shown <= {_MAX_CLAIMS_SHOWN}
                AND sum(octet_length(context::text) + {_ROW_BYTES}) OVER shown <= %(room)s
                THEN context END AS context
        FROM {_ASKED}, LATERAL (
            SELECT indicator_id, origin, object, source, tlp, at, {IS_MEMBER} AS is_own,
                CASE WHEN {IS_MEMBER} THEN context ELSE context - 'comments' END AS context
            FROM claims WHERE indicator_id = subject AND context IS NOT NULL AND {SEES_CLAIM}
                AND ({IS_MEMBER} OR context - 'comments' <> '{{}}')
            ORDER BY {_OWN_FIRST} LIMIT {_MAX_CLAIMS_SHOWN + 1}) said
        WINDOW shown AS (PARTITION BY indicator_id ORDER BY {_OWN_FIRST})
        ORDER BY indicator_id, {_OWN_FIRST}"""
    return await db.all(Said, sql, ids=records(ids), room=room, **audience.params)


async def written_on(db: Queries, audience: Audience, ids: list[str], room: int) -> list[Written]:
    """About `room` bytes for each indicator: tags first, and then the latest notes.

    The first one that does not fit comes too, to show that there are more.
    """
    size = f"octet_length(to_json(text)::text) + octet_length(value) + {_ROW_BYTES}"
    sql = f"""SELECT id, value, kind, CASE WHEN upto <= %(room)s THEN text ELSE '' END AS text,
            {_TLP}, created_by, created_at, upto <= %(room)s AS fits
        FROM {_ASKED}, LATERAL (
            SELECT *, {size} AS size,
                sum({size}) OVER (ORDER BY kind DESC, created_at DESC, folded, id) AS upto
            FROM annotations WHERE indicator_id = subject AND {SEES_ANNOTATION}) written
        WHERE upto - size <= %(room)s ORDER BY indicator_id, upto"""
    return await db.all(Written, sql, ids=records(ids), room=room, **audience.params)


async def page(
    db: Queries, audience: Audience, value: str | None, kind: AnnotationKind | None, window: Window
) -> Collection[Annotation]:
    where = Where(SEES_ANNOTATION, **audience.params)
    return await db.page(
        Annotation,
        select=_ANNOTATION,
        source="annotations",
        where=where.equal(indicator_id=value and indicator_id(value), kind=kind),
        order="created_at DESC, id",
        window=window,
    )


async def lock(tx: Transaction, org_id: str) -> None:
    """Serialise an organisation's additions, so that none is stored twice or passes a limit."""
    await tx.lock(f"annotations {org_id}")


async def on(db: Queries, audience: Audience, value: str) -> list[Annotation]:
    sql = f"SELECT {_ANNOTATION} FROM annotations WHERE indicator_id = %(id)s AND {SEES_ANNOTATION}"
    return await db.all(Annotation, sql, id=indicator_id(value), **audience.params)


async def count(db: Queries, org_id: str, value: str | None = None) -> int:
    where = Where().equal(org_id=org_id, indicator_id=value and indicator_id(value))
    return int(await db.value(f"SELECT count(*) FROM annotations WHERE {where}", **where.params))


async def add(tx: Transaction, org_id: str, new: Annotation) -> None:
    await tx.execute(
        """INSERT INTO annotations VALUES (%(id)s, %(org_id)s, %(indicator_id)s, %(value)s,
               %(kind)s, %(text)s, %(folded)s, %(tlp)s, %(created_by)s, %(created_at)s)""",
        **msgspec.structs.asdict(new) | {"tlp": rank(new.tlp)},
        org_id=org_id,
        indicator_id=indicator_id(new.value),
        folded=fold(new.text),
    )


async def delete(tx: Transaction, audience: Audience, annotation_id: str) -> Annotation | None:
    sql = f"DELETE FROM annotations WHERE id = %(id)s AND {SEES_ANNOTATION} RETURNING {_ANNOTATION}"
    return await tx.one(Annotation, sql, id=annotation_id, **audience.params)


async def begin_erasure(tx: Transaction, org_id: str) -> None:
    sql = """INSERT INTO context_erasures VALUES (%(org_id)s)
             ON CONFLICT (org_id) DO UPDATE SET after_id = ''"""
    await tx.execute(sql, org_id=org_id)


async def next_erasure(tx: Transaction) -> Erasure | None:
    sql = "SELECT org_id, after_id FROM context_erasures ORDER BY org_id LIMIT 1"
    return await tx.one(Erasure, sql)


async def delete_some_annotations(tx: Transaction, org_id: str, limit: int) -> int:
    sql = """DELETE FROM annotations WHERE id = ANY(ARRAY(
                 SELECT id FROM annotations WHERE org_id = %(org_id)s LIMIT %(limit)s))"""
    return await tx.execute(sql, org_id=org_id, limit=limit)


async def described_after(db: Queries, erasure: Erasure, limit: int) -> list[str]:
    sql = """SELECT DISTINCT indicator_id FROM claims
             WHERE context IS NOT NULL AND org_id = %(org_id)s AND indicator_id > %(after)s
             ORDER BY 1 LIMIT %(limit)s"""
    return await db.values(sql, org_id=erasure.org_id, after=erasure.after_id, limit=limit)


async def erase_context(tx: Transaction, org_id: str, ids: list[str]) -> None:
    """Erase it from the organisation's claims on these indicators, which are in order."""
    await tx.execute(
        """UPDATE claims SET context = NULL, terms = NULL, words = NULL
           WHERE indicator_id = ANY(%(ids)s) AND org_id = %(org_id)s AND context IS NOT NULL""",
        ids=ids,
        org_id=org_id,
    )
    sql = "UPDATE context_erasures SET after_id = %(last)s WHERE org_id = %(org_id)s"
    await tx.execute(sql, last=ids[-1], org_id=org_id)


async def end_erasure(tx: Transaction, org_id: str) -> None:
    await tx.execute("DELETE FROM context_erasures WHERE org_id = %(org_id)s", org_id=org_id)
