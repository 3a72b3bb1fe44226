"""The first page of each filter among a million indicators, for rare, common and absent values."""

from functools import partial
from urllib.parse import urlencode

from tests.bench import database
from tests.bench.addresses import unknown
from tests.bench.intel import running_intel
from tests.bench.products import usual_size
from tests.bench.report import check, rate, under
from tests.bench.runs import alternate
from tests.support.api import soon

LIMIT_MS, PAGE = 100, 50
# Ten rows are rare. The oldest third is common: the worst place for a list of the newest first.
# Of ten rows, six are addresses, two domains, one a URL and one a hash.
FILL = """
    WITH wanted AS NOT MATERIALIZED (
    SELECT n, 'ioc_' || left(digest, 24) AS id, digest, kind, at,
        CASE WHEN n %% 10 < 6 THEN 'ip' WHEN n %% 10 < 8 THEN 'domain'
            WHEN n %% 10 = 8 THEN 'url' ELSE 'hash' END AS type,
        CASE kind WHEN 'rare' THEN '21.7.7.' || n ELSE host(inet '11.0.0.0'
            + (kind = 'other')::int * (11 << 24) + n::bigint * 82951117 %% (1 << 24))
            END AS address,
        left(digest, 12) || '.' || kind || 'bank.example' AS name
    FROM generate_series(%(first)s::int, %(last)s) n, md5(n::text) digest, LATERAL (SELECT
        CASE WHEN n <= 10 THEN 'rare' WHEN n <= %(rows)s::int / 3 THEN 'common'
            ELSE 'other' END AS kind,
        timestamptz '2025-01-01' + interval '1 day' * CASE WHEN n <= 10 THEN 0
            WHEN n <= %(rows)s::int / 3 THEN 10 ELSE 20 END AS at) described),

    indicated AS (
    INSERT INTO indicators (number, id, type, value, sources, categories, metadata, sightings,
        first_seen, last_seen, updated_at, corroborated, pinned, status, listed)
    OVERRIDING SYSTEM VALUE
    SELECT n, id, type, CASE type WHEN 'ip' THEN address WHEN 'domain' THEN name
            WHEN 'url' THEN 'https://' || name || '/sign-in/' || digest ELSE digest || digest END,
        '{feed}', '{"c2": 1}',
        CASE kind WHEN 'rare' THEN '{"country": "IS", "asn": 64496}'
            WHEN 'common' THEN '{"country": "US", "asn": 64497}'
            ELSE '{"country": "DE", "asn": 64498}' END::jsonb,
        1, at, at, at, true, false, 'active', kind <> 'rare'
    FROM wanted)

    -- A tenth of the claims have a comment of their own.
    INSERT INTO claims (indicator_id, origin, object, tlp, org_id, reporter, trust, source, at,
        first_seen, severity, categories, metadata, sightings, seen_at, added_at, noted, retracted,
        superseded, context, terms, words)
    SELECT id, 'imp_' || kind, '', 0, 'default', 'bench', 'trusted', 'feed', at, at, 'medium',
        '{}', '{}', 1, at, at, false, false, false,
        jsonb_build_object('tags', ARRAY[kind || 'tag'], 'malware', ARRAY[kind || 'bot']),
        ARRAY['tags:' || kind || 'tag', 'malware:' || kind || 'bot'],
        kind || E'bot\\n' || kind || E'tag\\t'
            || CASE WHEN n %% 10 = 0 THEN 'case ' || n ELSE '' END
    FROM wanted WHERE kind <> 'other'"""
COUNT = """
    SELECT setval(pg_get_serial_sequence('indicators', 'number'), {rows});
    INSERT INTO counters SELECT 'type', type, count(*) FROM indicators GROUP BY 2
        UNION ALL SELECT 'status', 'active', {rows}
        UNION ALL SELECT 'listed', type, count(*) FROM indicators WHERE listed GROUP BY 2"""
# A filter's rare, common and absent values, and how many rows the rare one has.
FILTERS = [
    ("q", "rarebank", "commonbank", "nobank", 3),
    ("q", "rarebot", "commonbot", "nobot", 10),
    ("q", None, "abc", None, None),  # in one value of 500, which is the most work
    ("within", "21.7.7.0/24", "11.0.0.0/8", "26.0.0.0/8", 6),
    ("within", "rarebank.example", "commonbank.example", "bank.example", 3),
    ("tag", "RareTag", "CommonTag", "NoTag", 10),
    ("malware", "RareBot", "CommonBot", "NoBot", 10),
    ("country", "is", "us", "aq", 10),
    ("asn", "64496", "AS64497", "64511", 10),
    ("import", "imp_rare", "imp_common", "imp_none", 10),
    ("listed", "false", "true", None, 10),
    ("firstSeenBefore", "2025-01-02", "2025-01-12", "2024-01-01", 10),
    ("lastSeenBefore", "2025-01-02", "2025-01-12", "2024-01-01", 10),
    ("firstSeenAfter", None, "2025-01-02", "2999-01-01", None),
    ("lastSeenAfter", None, "2025-01-02", "2999-01-01", None),
]


def run(folder, quick):
    rows = 10 * usual_size(quick)
    with running_intel(folder) as intel:
        _fill(intel, rows)
        for name, rare, common, absent, count in FILTERS:
            expected = {rare: count, common: PAGE, absent: 0}
            yield _slowest(intel, rows, {urlencode({name: v}): n for v, n in expected.items() if v})
        exported = intel.client.get("/api/iocs/export?country=IS&format=csv")
        check(len(exported.text().splitlines()) == 11, "the export is not the rare rows")
        exported = intel.client.get("/api/iocs/export?within=commonbank.example")
        yield rate(
            "Export of a search as JSON lines", exported.body.count(b"\n") / exported.seconds
        )

        marked = "\n".join(unknown(1000)).encode()
        intel.client.post("/api/import?tlp=amber", marked, "text/plain")
        intel.settle()
        pages = {urlencode({name: common}): PAGE for name, _, common, *_ in FILTERS}
        yield _slowest(intel, rows, pages, "with 1,000 marked values, ")


def _fill(intel, rows):
    """By SQL, since an import of them all takes minutes."""
    with database.connect(intel.stack, "intel") as db:
        # Its review of the built-in protection would otherwise write to these rows.
        soon(
            lambda: (
                db.execute(
                    "SELECT FROM protection_review WHERE fingerprint <> '' AND after_id IS NULL"
                ).rowcount
            )
        )
        database.in_halves(intel.stack, "intel", FILL, range(1, rows + 1), rows=rows)
        db.execute(COUNT.format(rows=rows))
        db.execute("VACUUM ANALYZE indicators, claims")
        soon(lambda: db.execute(f"SELECT FROM value_blocks WHERE high > {rows} - 32").rowcount, 600)
    intel.settle()


def _slowest(intel, rows, pages, condition=""):
    """`pages` has the number of rows that each query must give."""
    times = alternate(*(partial(_first_page, intel, *each) for each in pages.items()), rounds=9)
    taken, query = max(zip(times, pages, strict=True))
    work = f"Search of {rows:,} indicators, {condition}slowest of {len(pages)}: `{query}`"
    return under(work, taken * 1000, LIMIT_MS, unit="ms")


def _first_page(intel, query, count):
    answer = intel.client.get(f"/api/iocs?{query}")
    check(len(answer.json()["data"]) == count, f"{query} did not give {count} rows")
    return answer.seconds
