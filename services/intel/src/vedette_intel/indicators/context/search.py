"""SQL that selects the ids of the indicators with some context, as far as an audience may see it.

Use one as `where.given(f"id IN ({found.sql})", **found.params)`. An id may come more than once.
"""

from typing import Any, NamedTuple

from vedette_intel.indicators.context.audience import (
    IS_MEMBER,
    SEES_ANNOTATION,
    SEES_CLAIM,
    Audience,
)
from vedette_intel.model import context
from vedette_schema.text import fold


class Ids(NamedTuple):
    sql: str
    params: dict[str, Any]


def tagged(audience: Audience, tag: str) -> Ids:
    """Those that an import or one of the audience's analysts gave this tag, in any case."""
    sql = f"""SELECT indicator_id FROM claims
        WHERE terms @> ARRAY[%(tag_term)s::text] AND {SEES_CLAIM}
        UNION ALL SELECT indicator_id FROM annotations
        WHERE kind = 'tag' AND folded = %(folded_tag)s AND {SEES_ANNOTATION}"""
    own = {"tag_term": context.term("tags", tag), "folded_tag": fold(tag)}
    return Ids(sql, audience.params | own)


def of_malware(audience: Audience, family: str) -> Ids:
    """Those of this family, in any case, by an import or a trusted report's `metadata`."""
    sql = f"""SELECT indicator_id FROM claims
        WHERE terms @> ARRAY[%(malware_term)s::text] AND {SEES_CLAIM}
        UNION ALL SELECT id FROM indicators
        WHERE metadata ? 'malware' AND lower((metadata->'malware')::text)::jsonb ? %(family)s
            AND corroborated AND %(is_trusted)s"""
    own = {"malware_term": context.term("malware", family), "family": fold(family)}
    return Ids(sql, audience.params | own)


def mentioning(audience: Audience, text: str) -> Ids:
    """Those with this text, in any case, in a tag, family, actor, title, comment or note."""
    # The inner query reads only the index, which holds a text once however many claims share it.
    # Without OFFSET 0, PostgreSQL would expect most texts to match, and read every claim.
    sql = f"""SELECT indicator_id FROM (
                SELECT DISTINCT words AS found FROM claims
                WHERE words IS NOT NULL AND strpos(words, %(mention)s) > 0 ORDER BY 1) matching,
            LATERAL (SELECT * FROM claims WHERE words = found OFFSET 0) claims
        WHERE {SEES_CLAIM}
            AND ({IS_MEMBER} OR strpos(split_part(words, chr(9), 1), %(mention)s) > 0)
        UNION ALL SELECT indicator_id FROM annotations
        WHERE strpos(folded, %(mention)s) > 0 AND {SEES_ANNOTATION}"""
    return Ids(sql, audience.params | {"mention": fold(text)})
