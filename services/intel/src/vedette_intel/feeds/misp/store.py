"""SQL for the attributes that match a restSearch.

A range with protected parts is one attribute for each piece. Filters and pages go by attribute, so
this cannot use the search of indicators.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from vedette_intel.feeds.exports.misp import HASHES, TYPES
from vedette_intel.feeds.misp.parameters import Terms, is_pattern
from vedette_intel.feeds.misp.search import RestSearch
from vedette_intel.indicators.context.audience import SEES_ANNOTATION, SEES_CLAIM, Audience
from vedette_intel.indicators.marked.visibility import Reader, View
from vedette_intel.model import context
from vedette_runtime.db.queries import Where
from vedette_schema.indicators import InvalidIndicator, identify, indicator_id
from vedette_schema.markings import TLPS
from vedette_schema.text import fold

# Keys below `viewer` get no more than the other feeds give them.
_SERVED = """status = 'active' AND protection IS NULL
    AND (listed OR corroborated AND (%(is_member)s OR type NOT IN ('email', 'cve')))"""
_RANKS = {f"tlp:{name}": rank for rank, name in enumerate(TLPS)} | {"tlp:white": 0}
_TYPES = {name: f"type = '{kind}'" for kind, name in TYPES.items()} | {
    name: f"type = 'hash' AND length(value) = {length}" for length, name in HASHES.items()
}

Bind = Callable[[object], str]  # makes a value a parameter, and gives its placeholder


class Match(msgspec.Struct, gc=False):
    id: str
    number: int
    shown: str  # the value, or a piece of it


class Tag(msgspec.Struct, gc=False):
    indicator_id: str
    name: str
    tlp: int


async def matches(
    db: Reader, audience: Audience, search: RestSearch, after: Match | None, limit: int
) -> list[Match]:
    """The last to be created first, from the start of the search's page or else after a match."""
    where = _where(audience, search)
    if after:
        where.given(
            """number <= %(number)s
                AND (number < %(number)s OR (id, shown) > (%(id)s, %(shown)s))""",
            **msgspec.structs.asdict(after),
        )
    source = "newest_first" if isinstance(db, View) else "indicators"
    sql = f"""SELECT id, number, shown FROM {source}, unnest(coalesce(pieces, ARRAY[value])) shown
        WHERE {where} ORDER BY number DESC, id, shown
        OFFSET {0 if after else search.skip:d} LIMIT {limit:d}"""
    return await db.all(Match, sql, **where.params)


async def tags(db: Reader, audience: Audience, ids: list[str]) -> list[Tag]:
    """What imports and the audience's analysts have tagged these indicators with."""
    sql = f"""SELECT indicator_id, jsonb_array_elements_text(context->'tags') AS name, tlp
        FROM claims WHERE indicator_id = ANY(%(ids)s) AND context IS NOT NULL AND {SEES_CLAIM}
        UNION SELECT indicator_id, text, tlp FROM annotations
        WHERE indicator_id = ANY(%(ids)s) AND kind = 'tag' AND {SEES_ANNOTATION} ORDER BY name"""
    return await db.all(Tag, sql, ids=ids, **audience.params)


def _where(audience: Audience, search: RestSearch) -> Where:
    where = Where(_SERVED, **audience.params)

    def bind(value: object) -> str:
        where.params[name := f"term_{len(where.params)}"] = value
        return f"%({name})s"

    if len(search.types) < len(_TYPES):
        where.given(" OR ".join(_TYPES[name] for name in search.types) or "false")
    if search.listed != {True, False}:
        where.given(" OR ".join(f"listed = {each}" for each in search.listed) or "false")
    for period in search.periods:
        if period.start:
            where.given(f"{period.column} >= {bind(period.start)}")
        if period.before:
            where.given(f"{period.column} < {bind(period.before)}")
    if search.value:
        _require(where, search.value, partial(_has_value, bind))
    if search.tags:
        _require(where, search.tags, partial(_has_tag, bind))
    return where


def _require(where: Where, terms: Terms, has_any: Callable[[list[str]], str]) -> None:
    for group in filter(None, [terms.any_of, *([each] for each in terms.all_of)]):
        where.given(has_any(group))
    if terms.none_of:
        where.given(f"NOT ({has_any(terms.none_of)})")


def _has_value(bind: Bind, terms: list[str]) -> str:
    values, patterns = [], []
    for term in terms:
        if is_pattern(term):
            patterns.append(re.sub(r"[\\_]", r"\\\g<0>", term.lower()))
        else:
            with suppress(InvalidIndicator):  # It matches nothing, as in MISP.
                values.append(identify(term).value)
    conditions = []
    if values:
        conditions.append(f"id = ANY({bind(list(map(indicator_id, values)))})")
        conditions.append(f"pieces IS NOT NULL AND shown = ANY({bind(values)})")
    if patterns:
        conditions.append(f'lower(shown COLLATE "C") LIKE ANY({bind(patterns)})')
    return " OR ".join(conditions) or "false"


def _has_tag(bind: Bind, terms: list[str]) -> str:
    names = list(map(fold, terms))
    conditions = [f"tlp = {_RANKS[name]}" for name in set(names) & _RANKS.keys()]
    if others := [name for name in names if name not in _RANKS]:
        imported = bind([context.term("tags", name) for name in others])
        conditions.append(
            f"""categories ?| {bind(others)}::text[] OR id IN (
                SELECT indicator_id FROM claims WHERE terms && {imported}::text[] AND {SEES_CLAIM}
                UNION ALL SELECT indicator_id FROM annotations
                WHERE kind = 'tag' AND folded = ANY({bind(others)}) AND {SEES_ANNOTATION})"""
        )
    return " OR ".join(conditions)
