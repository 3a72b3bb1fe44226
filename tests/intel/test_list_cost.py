"""A page of indicators is right for any filters, and reads few rows that it does not serve."""

import itertools
from contextlib import nullcontext
from datetime import timedelta

import pytest

from tests.support.api import soon
from tests.support.rows import rows_read, vacuum
from tests.support.samples import submit, threat
from tests.support.world import new_world
from vedette_intel.feeds.taxii import store as taxii
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.marked.visibility import View
from vedette_intel.indicators.search import store
from vedette_intel.indicators.search.query import Search
from vedette_runtime.db.queries import Window
from vedette_schema.search import IocFilter
from vedette_schema.wire import EPOCH

ROWS, LIMIT = 20_000, 20
ANALYST = Audience("org", 2, True, True)
FILL = f"""
    INSERT INTO indicators (id, type, value, sources, categories, metadata, sightings, first_seen,
        last_seen, updated_at, corroborated, pinned, status, listed)
    SELECT 'ioc_' || left(md5(n::text), 24), CASE WHEN n <= 5 THEN 'cve' ELSE 'domain' END,
        n || '.example', '{{feed}}', '{{"c2": 1}}', '{{}}', 1, at, at, at, true, false,
        CASE WHEN n % 2 = 0 THEN 'active' ELSE 'expired' END, n % 2 = 0
    FROM generate_series(1, {ROWS}) n,
        LATERAL (SELECT timestamptz 'epoch' + n * interval '1 s' AS at) dated;
    INSERT INTO changes SELECT id, type, updated_at, updated_at FROM indicators;
    INSERT INTO counters SELECT 'type', type, count(*) FROM indicators GROUP BY 2
        UNION ALL SELECT 'status', status, count(*) FROM indicators GROUP BY 2
        UNION ALL SELECT 'category', 'c2', {ROWS}"""


@pytest.fixture(scope="module")
def filled(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("filled"), "intel") as world:
        world.sql("intel", FILL)
        # Its review of the built-in protection would otherwise go on writing to these rows.
        soon(lambda: world.sql("intel", "SELECT after_id FROM protection_review") == [(None,)])
        soon(lambda: world.sql("intel", "SELECT max(high) FROM value_blocks") == [(ROWS,)])
        vacuum(world, "intel")
        yield world


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "filters", "total", "first"),
    [
        (500, {}, ROWS, 10_020),
        (1000, {}, ROWS, 20),
        (10**6, {}, ROWS, None),
        (1, {"type": "cve"}, 5, 5),
        (200, {"type": "domain", "status": "active"}, 9998, 12_040),
        (1000, {"category": "c2"}, ROWS, 20),
        (1, {"category": "c2", "status": "active"}, ROWS // 2, ROWS),
        (1, {"category": "botnet", "source": "feed"}, 0, None),
        (1, {"since": EPOCH + timedelta(seconds=ROWS - 7)}, 7, ROWS),
        (1, {"q": "19999.ex"}, 1, 19_999),
        (1, {"q": "absent"}, 0, None),
        (1, {"within": "777.example"}, 1, 777),
        (1, {"within": "203.0.113.0/24"}, 0, None),
        (1, {"country": "nl"}, 0, None),
        (1, {"asn": "64496"}, 0, None),
        (1, {"first_seen_before": EPOCH + timedelta(seconds=8)}, 7, 7),
        (1, {"last_seen_before": EPOCH + timedelta(seconds=8)}, 7, 7),
    ],
)
def test_a_filtered_or_deep_page_does_not_read_the_table(filled, page, filters, total, first):
    given, window = IocFilter(**filters), Window(page, LIMIT)

    async def work(tx):
        tx.transaction = lambda: nullcontext(tx)  # rows are counted for one transaction
        return await store.page(Search(tx, given, ANALYST, tx.now), window)

    found, read = rows_read(filled, "intel", "indicators", work)

    assert found.pagination.total == total
    assert [each.value for each in found.data[:1]] == ([f"{first}.example"] if first else [])
    assert read < ROWS / 20


@pytest.mark.slow
def test_marked_evidence_does_not_make_the_first_page_read_the_table(filled):
    async def work(tx):
        everything = Search(View(tx, "org", 2), IocFilter(), ANALYST, tx.now)
        return await store.page(everything, Window(1, 20))

    found, read = rows_read(filled, "intel", "indicators", work)
    assert (len(found.data), found.pagination.total) == (20, ROWS)
    assert read < ROWS / 20


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ids", "count"), [([], 0), (["ioc_absent"], 0), (["ioc_d3d9446802a44259755d38e6"], 1)]
)
def test_taxii_looks_an_id_up(filled, ids, count):
    async def work(tx):
        return await taxii.versions(tx, taxii.Match(ids, None), EPOCH, tx.now, 1000)

    found, read = rows_read(filled, "intel", "changes", work)
    assert len(found) == count
    assert read < 10


@pytest.mark.parametrize("tlp", ["clear", "amber"])
def test_the_pages_of_any_filters_are_the_whole_list_filtered(alone, tlp):
    intel = alone.intel
    for n in range(18):
        value, kind = (f"203.0.113.{n + 1}", "ip") if n % 3 else (f"{n}.evil.example", "domain")
        said = {"category": ["c2", "botnet"][n % 2], "source": f"s{n % 4}", "confidence": n / 18}
        submit(intel, threat(value, kind, **said, tlp=tlp if n % 5 == 0 else "clear"))
    submit(intel, threat("203.0.113.2", category="botnet", source="s1", tlp=tlp))
    everything = intel.get("/api/iocs")
    assert len(everything) == 18
    score = everything[8]["reputation"]
    tests = {
        ("type", "ip"): lambda ioc: ioc["type"] == "ip",
        ("status", "active"): lambda ioc: ioc["status"] == "active",
        ("category", "botnet"): lambda ioc: "botnet" in ioc["categories"],
        ("source", "s1"): lambda ioc: ioc["source"] == "s1",
        ("maxReputation", score): lambda ioc: ioc["reputation"] <= score,
        ("minReputation", score): lambda ioc: ioc["reputation"] >= score,
    }

    for filters in itertools.chain(*(itertools.combinations(tests, n) for n in range(3))):
        expected = [e["value"] for e in everything if all(tests[name](e) for name in filters)]
        for page in range(1, len(expected) // 4 + 3):
            answer = intel.envelope("GET", "/api/iocs", **dict(filters), page=page, limit=4)
            assert [e["value"] for e in answer["data"]] == expected[4 * page - 4 : 4 * page], (
                filters
            )
            assert answer["pagination"]["total"] == len(expected), filters
