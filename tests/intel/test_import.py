import asyncio
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import get_args

import psycopg
import pytest

from tests.support.api import soon
from tests.support.samples import real_data, sign_up, together
from vedette_intel.intake.imports import store
from vedette_intel.intake.imports.readers import plain
from vedette_intel.intake.imports.spool import Spool
from vedette_runtime.errors import TooMany
from vedette_schema.intel import Category

LIST = "# A title\n\n198.51.100.21\t7\n198.51.100.22 ; why\nnonsense\nimported.example\n10.0.0.1\n"


def test_a_list_is_imported_with_its_problems_and_a_repeat_deepens_nothing(intel):
    first = intel.post("/api/import", LIST + "198.51.100.21\n", source="feed", category="scanner")
    assert first == {
        "format": "list",
        "id": first["id"],
        "received": 4,
        "new": 4,
        "updated": 0,
        "tooOld": 0,
        "noted": 0,
        "withdrawn": 0,
        "byType": {"ip": 3, "domain": 1},
        "protected": 1,
        "skipped": 1,
        "problems": [{"line": 5, "cause": first["problems"][0]["cause"]}],
        "warnings": [],
        "sample": [],
        "fields": [],
    }
    before = intel.lookup("198.51.100.21")
    again = intel.post("/api/import", gzip.compress(LIST.encode("utf-16")), source="feed")
    assert (again["new"], again["updated"], again["byType"]) == (0, 4, first["byType"])
    after = intel.lookup("198.51.100.21")
    assert (after["reputation"], after["sightings"], after["category"]) == (15, 1, "scanner")
    assert after["lastSeen"] > before["lastSeen"]


@pytest.mark.parametrize("body", [b"", b"# only a comment\n", b"nonsense\n", b"%PDF-1.7\n"])
def test_a_file_with_nothing_readable_is_refused(intel, body):
    intel.refused(400, "POST", "/api/import", body)


def test_a_file_past_the_limit_stores_nothing(make_world):
    intel = make_world("intel", max_import_bytes=20_000).intel
    lines = "".join(f"198.51.{n // 256}.{n % 256}\n" for n in range(2000)).encode()
    for body in (lines, gzip.compress(lines)):
        assert "limit" in intel.refused(413, "POST", "/api/import", body)["error"]
    assert intel.blocklist() == []


def test_a_file_of_too_many_entries_stores_nothing(make_world):
    intel = make_world("intel", max_import_entries=2).intel
    refusal = intel.refused(413, "POST", "/api/import", "192.0.2.1\n192.0.2.2\n192.0.2.3\n")
    assert "2 entries" in refusal["error"]
    assert intel.post("/api/import", "192.0.2.1\n192.0.2.2\n")["new"] == 2


def test_a_large_file_is_refused_before_it_fills_the_disk(world, monkeypatch):
    monkeypatch.setattr("vedette_intel.intake.imports.spool._FREE_BYTES", 2**62)
    monkeypatch.setattr("vedette_intel.intake.imports.spool._IN_MEMORY_BYTES", 20)
    error = world.intel.refused(503, "POST", "/api/import", "192.0.2.1\n" * 3)["error"]
    assert "too little room" in error
    assert world.intel.post("/api/import", "192.0.2.1", dryRun=True)["received"] == 1


def test_an_organisations_waiting_files_share_one_limit():
    async def body(size):
        yield bytes(size)

    async def upload():
        spool = Spool(max_bytes=10)
        async with spool.receive("a", body(6)), spool.receive("b", body(10)):
            with pytest.raises(TooMany):
                async with spool.receive("a", body(5)):
                    pass
        async with spool.receive("a", body(10)) as file:
            return file.tell()

    assert asyncio.run(upload()) == 10


def test_a_running_import_is_listed_with_its_progress(alone, monkeypatch):
    seen, set_progress = [], store.set_progress

    async def watched(*arguments):
        await set_progress(*arguments)
        (listed,) = await asyncio.to_thread(alone.intel.get, "/api/imports")
        seen.append(listed["progress"])

    monkeypatch.setattr(store, "set_progress", watched)
    alone.intel.post("/api/import", "\n".join(f"2001:db8:e::{n + 1:x}" for n in range(1250)))
    assert seen == [80]
    assert alone.intel.get("/api/imports")[0]["progress"] is None


def test_only_a_trusted_organisation_imports(world, intel):
    intel.using(sign_up(world).token).refused(403, "POST", "/api/import", LIST)


@pytest.mark.slow
def test_a_real_feed_is_stored_and_served(make_world):
    feed, intel = real_data("feeds/ipsum.txt.gz").read_bytes(), make_world("intel").intel
    result = intel.post("/api/import", feed)
    assert (result["new"], result["skipped"]) == (120_430, 0)
    assert 0 < result["protected"] < 100
    assert len(set(intel.blocklist())) == 120_430 - result["protected"]


@pytest.mark.parametrize("line", ["0.0.0.0 a.example", "127.0.0.1\ta.example", "1.2.3.9 - 1.2.3.4"])
def test_a_line_with_two_indicators_is_a_problem(intel, line):
    result = intel.post("/api/import", f"198.51.100.23, 7\n{line}\n")
    assert (result["received"], [problem["line"] for problem in result["problems"]]) == (1, [2])


TABLE = """first_seen,dst_ip,dst_port,malware,confidence
2021-01-17 07:45:58,{0},443,Examplebot,100
2021-01-18 07:45:58,{0},8443,Examplebot,100
"""


def test_last_seen_dates_the_evidence_unless_fresh_and_first_seen_does_not(intel):
    current, historic, fresh = "198.51.100.31", "198.51.100.32", "198.51.100.35"
    assert intel.post("/api/import", TABLE.format(current))["byType"] == {"ip": 1}
    dated = TABLE.replace("first_seen", "last_seen")
    assert intel.post("/api/import", dated.format(historic))["tooOld"] == 1
    assert intel.post("/api/import", dated.format(fresh), historic="false")["tooOld"] == 0
    assert intel.lookup(fresh)["listed"]
    found = intel.lookup(current)
    assert (found["firstSeen"], found["reputation"]) == ("2021-01-17T07:45:58.000Z", 10)
    assert found["metadata"]["ports"] == [443, 8443]
    assert intel.lookup(historic)["status"] == "expired"


def test_options_win_over_the_file_and_name_a_campaign(intel):
    value = "198.51.100.33"
    intel.post("/api/import", TABLE.format(value), confidence=0.5, campaign="Imported")
    found = intel.lookup(value)
    assert found["reputation"] == 28
    assert intel.get(f"/api/campaigns/{found['campaigns'][0]}")["name"] == "Imported"


def test_a_dry_run_gives_the_real_counts_and_stores_nothing(alone):
    intel, body = alone.intel, "".join(f"198.51.{n // 200}.{n % 200}\n" for n in range(700)) * 2
    intel.post("/api/import", "198.51.0.0")
    dry = intel.post("/api/import", body, dryRun="true")
    assert intel.get("/api/stats")["totalIocs"] == 1
    assert intel.post("/api/import", body) | {"id": None} == dry | {"warnings": [], "sample": []}
    assert [each["value"] for each in dry["sample"]] == body.split()[:100]
    assert (dry["received"], dry["new"], dry["byType"]) == (700, 699, {"ip": 700})


def test_a_dry_runs_sample_says_what_the_file_would_list(alone):
    rows = """Indicator,status,confidence,last_seen,to_ids
        198.51.100.1,offline,,,
        198.51.100.1,,,,
        198.51.100.2,offline,,,
        198.51.100.3,,10,,
        198.51.100.4,,,2020-01-01,
        198.51.100.5,,,,false
        10.0.0.1,,,,
        CVE-2024-3094,,,,
        bad[.]example,,,,"""
    sample = alone.intel.post("/api/import", rows, dryRun=True)["sample"]
    assert sample[-1] == {"type": "domain", "value": "bad.example", "listed": True}
    assert [each["listed"] for each in sample] == [True, *[False] * 6, True]
    alone.intel.post("/api/import", rows)
    assert alone.intel.blocklist() == ["198.51.100.1"]


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        ("seen,Dst IP,SHA-1\n2026-01-01,192.0.2.1," + "a1" * 20, ["Dst IP", "SHA-1"]),
        ("IP Address\n192.0.2.1\n192.0.2.2", ["IP Address"]),
        ("7,192.0.2.1,x\n8,192.0.2.2,y", ["column 2"]),
        ('[{"note": "192.0.2.1", "ioc_value": "192.0.2.1:80"}]', ["ioc_value"]),
        ("192.0.2.1", []),
    ],
)
def test_a_dry_run_names_the_fields_that_it_read(intel, body, fields):
    assert intel.post("/api/import", body, dryRun=True)["fields"] == fields


def test_an_error_page_a_bomb_and_a_large_document_are_refused_with_the_cause(make_world):
    intel = make_world("intel", max_document_bytes=1000).intel
    page = "<!DOCTYPE html>\n<html><body>\n198.51.100.1\n</body></html>"
    assert "HTML" in intel.refused(400, "POST", "/api/import", page)["error"]
    intel.refused(413, "POST", "/api/import", gzip.compress(b"198.51.100.1\n" * 3_000_000))
    document = json.dumps([{"ip": "198.51.100.1"}] * 100, indent=1)
    assert "1,000 bytes" in intel.refused(413, "POST", "/api/import", document)["error"]
    assert intel.blocklist() == []


def test_a_large_document_may_be_one_line(intel):
    rows = [{"ip": f"198.51.{n // 200}.{n % 200}", "note": "x" * 1000} for n in range(1500)]
    assert intel.post("/api/import", json.dumps(rows), dryRun="true")["received"] == 1500


def test_lines_about_one_value_merge_in_order_across_chunks(alone):
    rows = [f"2001:db8::{number + 1:x},filler" for number in range(2100)]
    for place in (999, 1000, 1499, 1500):
        rows[place] = f"203.0.113.9,family{place}"
    assert alone.intel.post("/api/import", "\n".join(["ip,malware", *rows]))["new"] == 2097
    families = alone.intel.lookup("203.0.113.9")["metadata"]["malware"]
    assert families == ["family999", "family1000", "family1499", "family1500"]


def test_overlapping_imports_of_several_chunks_count_each_address_once(alone):
    intel, values = alone.intel, [f"2001:db8:b::{n + 1:x}" for n in range(2500)]
    lists = {"a": values, "b": values[::-1], "c": values[700:]}
    results = together(
        *(
            partial(intel.post, "/api/import", "\n".join(lines), source=name, category="scanner")
            for name, lines in lists.items()
        )
    )
    assert sum(result["new"] for result in results) == 2500
    stats = intel.get("/api/stats")
    assert (stats["totalIocs"], stats["totalSightings"]) == (2500, 2500)
    sql = "SELECT sum(created), sum(sightings) FROM rollups WHERE facet = %s"
    assert alone.sql("intel", sql, "all") == alone.sql("intel", sql, "category") == [(2500, 2500)]
    assert set(intel.blocklist()) == set(values)


def test_writers_lock_the_rollups_in_one_order(alone):
    alone.begin_window(3600)  # both in one hour

    def send(start):
        kinds = enumerate(get_args(Category), start)
        rows = [f"2001:db8:c::{number:x},{category}" for number, category in kinds]
        alone.intel.post("/api/import", "\n".join(["ip,category", *rows]))

    send(1)
    cells = "SELECT FROM intel.rollups ORDER BY facet DESC, hour DESC, type DESC, key DESC"
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'"
    with ThreadPoolExecutor() as pool, psycopg.connect(alone.databases["intel"]) as holder:
        holder.execute(f"{cells} LIMIT 1 FOR UPDATE")
        pool.submit(send, 100)
        soon(lambda: alone.sql("intel", f"{waiting} AND datname = current_database()") != [])
        assert holder.execute(f"{cells} FOR UPDATE SKIP LOCKED").rowcount == 1


@pytest.mark.parametrize(
    "line", ["203.0.113.5", "203.0.113.5\t12", "203.0.113.5\t1234567890", "203.0.113.256\t1"]
)
def test_the_usual_line_reads_as_it_does_with_a_comment(line):
    assert list(plain.read([line])) == list(plain.read([f"{line} # n/a"]))


def test_long_lines_are_stored_in_smaller_chunks(alone):
    def commits(prefix, name):
        rows = [f"{prefix}{number + 1:x},{name},{name}" for number in range(1000)]
        text = "\n".join(["indicator,malware,campaign", *rows])
        assert alone.intel.post("/api/import", text)["new"] == 1000
        sql = "SELECT count(DISTINCT xmin::text) FROM indicators WHERE starts_with(value, %s)"
        return alone.sql("intel", sql, prefix)[0][0]

    assert commits("2001:db8:c::", "short") == 1
    assert commits("2001:db8:d::", "long" * 30) == 2
    assert commits(f"https://evil.example/{'long' * 75}", "short") == 2
