import random
from collections import Counter
from datetime import datetime

from tests.support.api import soon
from tests.support.samples import ago, real_data, submit, threat

CATEGORIES = ["malware", "botnet", "scanner", "c2", None]


def test_every_total_and_filter_equals_a_direct_count(alone):
    intel, dice = alone.intel, random.Random(4)
    values = [(f"203.0.113.{n}", "ip") for n in range(40)] + [
        (f"d{n}.example", "domain") for n in range(30)
    ]
    sent = [
        threat(
            *dice.choice(values),
            source=f"source-{dice.randrange(5)}",
            category=dice.choice(CATEGORIES),
            confidence=dice.random(),
            timestamp=ago(alone, days=dice.choice([0, 0.5, 3, 20, 50, 80])),
        )
        for _ in range(200)
    ]
    for start in range(0, len(sent), 25):
        submit(intel, *sent[start : start + 25])
    intel.post("/api/allowlist", {"value": "203.0.113.0/29", "reason": "ours"})
    intel.post("/api/retractions", {"value": sent[0]["value"], "reason": "wrong"})
    alone.clock.advance(days=5)

    def agree():
        rows, stats = intel.get("/api/iocs", limit=200), intel.get("/api/stats")
        assert stats["activeIocs"] == sum(row["status"] == "active" for row in rows)
        assert stats["listedIocs"] == sum(row["listed"] for row in rows)
        return rows, stats

    rows, stats = soon(agree)
    assert (stats["totalIocs"], stats["totalSightings"], stats["totalSources"]) == (
        len(rows),
        200,
        5,
    )
    assert Counter(stats["byType"]) == Counter(row["type"] for row in rows)
    assert Counter(stats["byCategory"]) == Counter(
        each for row in rows for each in row["categories"]
    )
    for score in (0, 1, 14.5, 30, 79, 80, 100):
        assert intel.total("/api/iocs", maxReputation=score) == sum(
            r["reputation"] <= score for r in rows
        )
        assert intel.total("/api/iocs", minReputation=score) == sum(
            r["reputation"] >= score for r in rows
        )
    series = intel.get("/api/query/timeseries", period="90d")["series"]
    by_day = {
        name: Counter({p["timestamp"][:10]: p[name] for p in series})
        for name in ("newIocs", "sightings")
    }
    assert by_day["newIocs"] == Counter(row["firstSeen"][:10] for row in rows)
    assert by_day["sightings"] == Counter(each["timestamp"][:10] for each in sent)
    weeks = intel.get("/api/query/timeseries", period="90d", granularity="week")["series"]
    assert {datetime.fromisoformat(point["timestamp"]).strftime("%a %H") for point in weeks} == {
        "Mon 00"
    }
    assert sum(point["sightings"] for point in weeks) == 200


def test_countries_and_techniques_need_no_set_up(alone):
    intel = alone.intel
    submit(
        intel,
        *[threat("193.0.6.139", category="bruteforce")] * 8,
        threat("130.237.28.40", category="c2"),
    )
    submit(intel, *[threat(metadata={"mitreId": "t9999"})] * 3)
    assert intel.get("/api/query/geo", limit=1) == {
        "period": "30d",
        "countries": [{"code": "NL", "name": "Netherlands", "count": 8, "percentage": 88.9}],
        "total": 9,
    }
    assert [
        tuple(each.values()) for each in intel.get("/api/query/mitre-heatmap")["techniques"]
    ] == [
        ("T1110", "Brute Force", "Credential Access", 8, "critical"),
        ("T9999", "T9999", "Unknown", 3, "medium"),
        ("T1071", "Application Layer Protocol", "Command and Control", 1, "low"),
    ]


def test_maxmind_files_give_a_better_country_and_the_network(make_world):
    files = {
        f"{kind.lower()}_database": real_data(f"geo/GeoLite2-{kind}-Test.mmdb")
        for kind in ("Country", "ASN")
    }
    intel = make_world("intel", **files).intel
    submit(intel, threat("89.160.20.112"))
    assert intel.lookup("89.160.20.112")["metadata"] == {"country": "SE", "asn": 29518}


def test_trends_are_signed_rates_a_day_and_name_what_is_emerging(alone):
    intel, earlier = alone.intel, ago(alone, days=10)
    submit(intel, *[threat("203.0.113.1", category="scanner", timestamp=earlier)] * 28)
    submit(
        intel,
        *[threat("203.0.113.1", category="scanner")] * 7,
        *[threat("203.0.113.2", category="c2")] * 5,
    )
    submit(intel, *[threat("203.0.113.3")] * 4)
    answer = intel.get("/api/query/trends")
    trends = [
        (t["category"], t["changePercent"], t["currentRate"], t["previousRate"])
        for t in answer["trends"]
    ]
    assert trends == [("c2", 100, 0.71, 0), ("scanner", -75, 1, 4)]
    assert [(e["indicator"], e["sightingsLast24h"]) for e in answer["emergingThreats"]] == [
        ("203.0.113.2", 5)
    ]
    assert len(intel.get("/api/query/trends", minChange=76)["trends"]) == 1


def test_a_bulk_lookup_answers_in_order_and_names_a_bad_value(intel):
    submit(intel, threat("bulk.example", "domain"))
    values = ["BULK[.]example", *(f"192.0.2.{n % 256}" for n in range(998)), "bulk.example"]
    answers = intel.post("/api/iocs/lookup", {"values": values})
    assert [each["value"] for each in answers] == ["bulk.example", *values[1:]]
    assert (answers[0]["status"], answers[1]["status"]) == ("active", "unknown")
    refusal = intel.refused(400, "POST", "/api/iocs/lookup", {"values": ["bulk.example", "?"]})
    assert refusal["error"].startswith("values[1]: ")
