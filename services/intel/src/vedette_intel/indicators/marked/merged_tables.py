"""SQL that merges an organisation's marked evidence into the shared tables.

Each part is a common table expression named after the table or view that it replaces, so an
ordinary query reads merged data without being changed. Order matters: before a part is defined, and
inside it, its name still means the shared table. The alias `s` is a shared record, and `m` a marked
one.
"""

from vedette_intel.indicators.store import RECORD
from vedette_intel.model.record import Record

_OWN = "org_id = %(own_org)s AND ceiling = %(own_ceiling)s"
_SEEN = "org_id = %(own_org)s AND tlp BETWEEN 1 AND %(own_ceiling)s"


def _either(name: str, merged: str) -> str:
    return f"""CASE WHEN s.id IS NULL THEN m.{name} WHEN m.status = 'unknown' THEN s.{name}
        ELSE {merged} END"""


def _described(name: str, merged: str) -> str:
    """Merge a descriptive column. If only one side is corroborated, ignore the other's value."""
    return f"""CASE WHEN m.corroborated = s.corroborated THEN {merged}
        WHEN m.corroborated THEN m.{name} ELSE s.{name} END"""


def _sources(first: str, second: str) -> str:
    return f"""{first}.sources
        || ARRAY(SELECT e FROM unnest({second}.sources) e WHERE e <> ALL({first}.sources))"""


# The larger weight wins. A sum could list a value that neither side lists by itself, and lookups
# would then disagree with the blocklists.
_MERGED = {
    "sources": f"""CASE WHEN m.corroborated AND NOT s.corroborated THEN {_sources("m", "s")}
        ELSE {_sources("s", "m")} END""",
    "categories": _described("categories", "m.categories || s.categories"),
    "metadata": _described("metadata", "s.metadata || m.metadata"),
    "status": "CASE WHEN s.status = 'active' THEN s.status ELSE m.status END",
    "sightings": "s.sightings + m.sightings",
    "first_seen": _described("first_seen", "least(s.first_seen, m.first_seen)"),
    **{name: f"greatest(s.{name}, m.{name})" for name in ("last_seen", "updated_at")},
    **{name: f"greatest(s.{name}, m.{name})" for name in ("vouched", "community")},
    **{name: f"s.{name} OR m.{name}" for name in ("corroborated", "listed")},
    "expires_at": """CASE WHEN s.expires_at IS NOT NULL AND m.expires_at IS NOT NULL
        THEN greatest(s.expires_at, m.expires_at) END""",
    "review_at": """CASE WHEN s.listed <> m.listed
        THEN CASE WHEN s.listed THEN s.review_at ELSE m.review_at END
        WHEN NOT s.listed OR (s.review_at IS NOT NULL AND m.review_at IS NOT NULL)
        THEN greatest(s.review_at, m.review_at) END""",
    **{name: f"s.{name}" for name in ("protection", "pieces", "pinned")},
}
_COLUMNS = ", ".join(
    f"{_either(name, _MERGED[name])} AS {name}" if name in _MERGED else f"m.{name}"
    for name in Record.__struct_fields__
)
_SHARED = "LEFT JOIN indicators s ON s.id = m.id AND s.status <> 'unknown'"
# OFFSET 0 forces one index lookup for each row. Just after an import the planner still thinks that
# the organisation has few rows, and would choose a quadratic join.
_NOT_OWN = "NOT EXISTS (SELECT FROM own WHERE own.id = s.id OFFSET 0)"
_NOT_CHANGED = "NOT EXISTS (SELECT FROM own_changes o WHERE o.id = s.id OFFSET 0)"
_CHANGED = f"""own_changes o CROSS JOIN LATERAL (SELECT * FROM own WHERE id = o.id OFFSET 0) m
    {_SHARED} LEFT JOIN changes c ON c.id = o.id"""
_STANDING = "type, status, listed, categories, first_seen"
_SIGHTING = "id, indicator_id, at, source, org_id, reporter, context"
_CAMPAIGN = """id, number, origin, name, renamed, description, severity, last_activity, members,
    attackers, facts"""


def _hour(column: str) -> str:
    return f"floor(extract(epoch FROM {column}) / 3600)::int"


_PARTS = {
    "own": f"SELECT * FROM marked WHERE {_OWN}",
    "own_changes": f"SELECT * FROM marked_changes WHERE {_OWN}",
    "merged": f"SELECT {_COLUMNS}, coalesce(s.number, m.number) AS number FROM own m {_SHARED}",
    # What to add to the shared totals, and what to take from them.
    "signed": f"""SELECT sign, {_STANDING} FROM (
            SELECT 1 AS sign, {_COLUMNS} FROM own m {_SHARED} WHERE m.status <> 'unknown') added
        UNION ALL SELECT -1, {_STANDING} FROM indicators
        WHERE status <> 'unknown' AND id IN (SELECT id FROM own WHERE status <> 'unknown')""",
    "counters": """SELECT name, key, sum(value)::bigint AS value FROM (
            SELECT name, key, value FROM counters
            UNION ALL SELECT 'type', type, sign FROM signed
            UNION ALL SELECT 'status', status, sign FROM signed
            UNION ALL SELECT 'listed', type, sign FROM signed WHERE listed
            UNION ALL SELECT 'category', jsonb_object_keys(categories), sign FROM signed
            UNION ALL SELECT 'sightings', '', sightings FROM own
            UNION ALL SELECT 'source', unnest(sources), sightings FROM own) parts
        GROUP BY name, key""",
    "rollups": f"""SELECT facet, hour, type, key, created, sightings FROM rollups
        UNION ALL SELECT 'all', {_hour("first_seen")}, type, '', sign, 0 FROM signed
        UNION ALL SELECT 'category', {_hour("first_seen")}, type, jsonb_object_keys(categories),
            sign, 0 FROM signed
        UNION ALL SELECT facet, {_hour("last_seen")}, type, key, 0, sightings FROM own, LATERAL (
            SELECT 'all', '' UNION ALL SELECT 'category', jsonb_object_keys(categories)
            UNION ALL SELECT 'country', metadata->>'country'
                WHERE metadata->>'country' ~ '^[A-Z]{{2}}$'
            UNION ALL SELECT 'technique', t #>> '{{}}' FROM jsonb_path_query(
                metadata, '$.mitreIds[*] ? (@ like_regex "^T[0-9]{{4}}")') t) cells (facet, key)""",
    # Each branch is in its index's order, so that PostgreSQL can merge them without sorting.
    "latest_changes": f"""(
            SELECT {RECORD}, number, at, listing_at FROM latest_changes s
            WHERE {_NOT_CHANGED} ORDER BY at, id)
        UNION ALL (
            SELECT {_COLUMNS}, m.number, o.at, greatest(o.listing_at, c.listing_at)
            FROM {_CHANGED} WHERE o.at >= coalesce(c.at, 'epoch') ORDER BY o.at, o.id)
        UNION ALL (
            SELECT {_COLUMNS}, m.number, c.at, greatest(o.listing_at, c.listing_at)
            FROM {_CHANGED} WHERE o.at < c.at ORDER BY c.at, c.id)""",
    "bundle_entries": f"""SELECT s.type, value, listed, pieces, listing_at
        FROM indicators s LEFT JOIN changes USING (id) WHERE {_NOT_CHANGED}
        UNION ALL SELECT m.type, m.value, m.listed OR coalesce(s.listed, false),
            coalesce(s.pieces, m.pieces), greatest(o.listing_at, c.listing_at) FROM {_CHANGED}""",
    "visible_claims": f"SELECT * FROM claims WHERE tlp = 0 OR ({_SEEN})",
    "sightings": f"""SELECT {_SIGHTING} FROM sightings
        UNION ALL SELECT {_SIGHTING} FROM marked_sightings WHERE {_SEEN}""",
    # A campaign name in marked evidence creates a campaign that only this organisation sees.
    "namings": f"""SELECT 'camp_' || left(md5(claims.org_id || lower(name)), 24) AS campaign_id,
            name, indicator_id, own.type, at, severity, claims.categories, claims.metadata,
            claims.tlp
        FROM (SELECT * FROM claims WHERE {_SEEN} AND campaigns IS NOT NULL
                  AND NOT (noted OR retracted OR superseded)) claims,
            LATERAL (SELECT type FROM own WHERE id = indicator_id AND protection IS NULL
                     OFFSET 0) own,
            unnest(campaigns) name""",
    "members": """SELECT campaign_id, indicator_id, type, joined_at FROM members
        UNION ALL SELECT campaign_id COLLATE "C", indicator_id, type, min(at) FROM namings
        GROUP BY 1, 2, 3""",
    "campaigns": f"""SELECT {_CAMPAIGN}, 0 AS tlp FROM campaigns
        UNION ALL SELECT id, 0, 'named', name, false, NULL, severity, last_activity, members,
            attackers, jsonb_build_object('first_seen', first_seen, 'last_activity', last_activity,
                'severity', severity, 'orgs', ARRAY[%(own_org)s::text], 'tags', tags,
                'techniques', techniques), tlp
        FROM (SELECT campaign_id COLLATE "C" AS id, min(name) AS name, max(tlp) AS tlp,
                min(at) AS first_seen, max(at) AS last_activity,
                (ARRAY['low', 'medium', 'high', 'critical'])[max(array_position(
                    ARRAY['low', 'medium', 'high', 'critical'], severity))] AS severity,
                count(DISTINCT indicator_id) AS members,
                count(DISTINCT indicator_id) FILTER (WHERE type = 'ip') AS attackers,
                array_remove(array_agg(DISTINCT tag), NULL) AS tags,
                array_remove(array_agg(DISTINCT t #>> '{{}}'), NULL) AS techniques
            FROM namings LEFT JOIN unnest(categories) tag ON true LEFT JOIN jsonb_path_query(
                metadata, '$.mitreIds[*] ? (@ like_regex "^T[0-9]{{4}}")') t ON true
            GROUP BY 1) named""",
    # These two replace no table. They are cheaper ways to list and to count `indicators`, below.
    "newest_first": f"""(
            SELECT {RECORD}, number FROM indicators s WHERE {_NOT_OWN} ORDER BY number DESC, id)
        UNION ALL (SELECT {RECORD}, number FROM merged ORDER BY number DESC, id)""",
    "countable": f"""SELECT 1 AS sign, {RECORD} FROM indicators
        UNION ALL SELECT -1, {RECORD} FROM indicators WHERE id IN (SELECT id FROM own)
        UNION ALL SELECT 1, {RECORD} FROM merged""",
    "indicators": f"""SELECT {RECORD}, number FROM indicators s WHERE {_NOT_OWN}
        UNION ALL SELECT {RECORD}, number FROM merged""",
}


def _clause(parts: dict[str, str]) -> str:
    return "WITH " + ", ".join(f"{name} AS NOT MATERIALIZED ({sql})" for name, sql in parts.items())


def merged_for(sql: str) -> str:
    """The WITH clause for a query: the parts that it mentions, and those that they depend on."""
    wanted: dict[str, str] = {}
    for name in reversed(_PARTS):
        if name in sql or any(name in later for later in wanted.values()):
            wanted[name] = _PARTS[name]
    return _clause(dict(reversed(wanted.items()))) if wanted else ""


# Makes `indicators` mean the organisation's marked records alone.
OWN_ONLY = _clause({"indicators": _PARTS["own"]})
