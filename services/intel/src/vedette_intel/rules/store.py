"""SQL for detection rules."""

from vedette_runtime.db.queries import Queries, Where, Window, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import RuleChanged
from vedette_schema.feeds import Family, RuleSummary, StoredRule
from vedette_schema.wire import Collection

_LIVE = "content IS NOT NULL"


async def get(db: Queries, family: str, rule_id: str) -> StoredRule | None:
    where = Where(_LIVE).equal(family=family, id=rule_id)
    return await db.one(
        StoredRule, f"SELECT {columns(StoredRule)} FROM rules WHERE {where}", **where.params
    )


async def count(db: Queries) -> int:
    return int(await db.value(f"SELECT count(*) FROM rules WHERE {_LIVE}"))


async def page(
    db: Queries, family: Family | None, text: str | None, window: Window
) -> Collection[RuleSummary]:
    holds = "strpos(lower(name), lower(%(text)s)) > 0 OR strpos(lower(id), lower(%(text)s)) > 0"
    return await db.page(
        RuleSummary,
        select=columns(RuleSummary),
        source="rules",
        where=Where(_LIVE).equal(family=family).given(holds, text=text),
        order="family, id",
        window=window,
    )


async def save(tx: Transaction, rule: RuleChanged) -> None:
    await tx.execute(
        """INSERT INTO rules VALUES (%(family)s, %(id)s, %(name)s, %(content)s,
               encode(sha256(convert_to(%(content)s, 'UTF8')), 'hex'), %(now)s)
           ON CONFLICT (family, id) DO UPDATE SET name = excluded.name, content = excluded.content,
               sha256 = excluded.sha256, updated_at = excluded.updated_at""",
        family=rule.family,
        id=rule.id,
        name=rule.name,
        content=rule.content,
        now=tx.now,
    )
    tx.emit(rule)


async def snapshot(db: Queries, after: str) -> tuple[RuleChanged, str] | None:
    family, _, rule_id = after.partition("/")
    rule = await db.one(
        RuleChanged,
        f"""SELECT family, id, name, content FROM rules
            WHERE {_LIVE} AND (family, id) > (%(family)s, %(id)s) ORDER BY family, id LIMIT 1""",
        family=family,
        id=rule_id,
    )
    return (rule, f"{rule.family}/{rule.id}") if rule else None
