from functools import partial

import pytest

from tests.support.samples import ago, fresh, fresh_ip, sign_up, submit, threat, together


def test_spellings_meet_in_one_record_whose_id_can_be_looked_up(intel):
    name = f"{fresh()}.example"
    spellings = [name, name.upper() + ".", name.replace(".", "[.]")]
    answer = submit(intel, *(threat(each, "domain") for each in spellings))
    assert (answer["received"], answer["new"], answer["updated"]) == (3, 1, 2)
    (ioc_id,) = set(answer["iocIds"])
    assert intel.lookup(ioc_id) == intel.lookup(spellings[2])
    assert intel.lookup(name)["sightings"] == 3


def test_merging_unites_arrays_and_keeps_the_newest_scalar(world, intel):
    value = "203.0.113.71"
    submit(
        intel, threat(f"{value}:22", category="bruteforce", metadata={"asn": 1, "country": "nl"})
    )
    submit(intel, threat(value, source="b", category="c2", metadata={"port": "80", "asn": 2}))
    submit(intel, threat(value, category="c2", metadata={"asn": 3}, timestamp=ago(world, days=1)))
    found = intel.lookup(value)
    techniques = ["T1110", "T1071"]
    assert found["metadata"] == {
        "asn": 2,
        "country": "NL",
        "ports": [22, 80],
        "mitreIds": techniques,
    }
    assert (found["category"], found["categories"]) == ("c2", ["bruteforce", "c2"])
    assert (found["source"], found["sources"]) == ("test", ["test", "b"])


def test_merged_metadata_stays_within_its_limit(intel):
    value = fresh_ip()
    for key in "abc":
        submit(intel, threat(value, metadata={key: "x" * 30_000, f"small-{key}": 1}))
    assert set(intel.lookup(value)["metadata"]) == {"a", "b", "small-a", "small-b", "small-c"}


def test_parallel_writers_make_one_record_and_never_deadlock(world, intel):
    one, batch = threat(), [threat() for _ in range(100)]
    answers = together(*[partial(submit, intel, one)] * 20)
    assert sum(answer["new"] for answer in answers) == 1
    answers = together(*[partial(submit, intel, *batch[::step]) for step in (1, -1) * 4])
    assert sum(answer["new"] for answer in answers) == 100
    assert intel.lookup(one["value"])["sightings"] == 20
    assert {intel.lookup(each["value"])["sightings"] for each in batch[::10]} == {8}


@pytest.mark.parametrize(
    ("wrong", "error"),
    [
        ({"value": "1.2.3"}, 'threats[1].value: "1.2.3" is not an IP address'),
        ({"source": None}, "threats[1].source: expected text, got null"),
        ({"confidence": 2}, "threats[1].confidence: expected a number <= 1.0"),
        ({"severity": "dire"}, 'threats[1].severity: "dire" is not one of critical, high, low'),
        (
            {"metadata": {"a": "x" * 70_000}},
            "threats[1].metadata: is larger than the limit of 65536",
        ),
    ],
)
def test_a_bad_item_is_named_and_its_batch_is_not_stored(intel, wrong, error):
    good = threat()
    refusal = intel.refused(400, "POST", "/api/threats", {"threats": [good, threat() | wrong]})
    assert refusal["error"].startswith(error)
    assert intel.lookup(good["value"])["status"] == "unknown"


def test_a_url_is_decoded_exactly_once_and_may_be_longer_than_an_index_key(intel):
    urls = [
        "http://evil.example/a%2Fb",
        "http://evil.example//x/../" + "".join(map(str, range(1500))),
    ]
    submit(intel, *(threat(url, "url") for url in urls))
    assert intel.get("/api/iocs/http%3A%2F%2Fevil.example%2Fa%252Fb")["status"] == "active"
    assert intel.lookup("http://evil.example/a/b")["status"] == "unknown"
    assert intel.lookup(urls[1])["status"] == "active"


def test_a_protected_value_is_stored_with_a_warning_and_never_listed(intel):
    (warning,) = submit(intel, threat("8.8.8.8"))["warnings"]
    found = intel.lookup("8.8.8.8")
    assert (found["status"], found["reputation"], found["listed"]) == ("whitelisted", 15, False)
    assert found["whitelistReason"] in warning
    assert "8.8.8.8" not in intel.blocklist(minReputation=100)


def test_a_listed_range_or_parent_covers_what_lies_in_it(world, intel):
    submit(intel, threat("2001:db8:c0::/48"), threat("covered.example", "domain"))
    stranger = intel.using(sign_up(world).token)
    submit(stranger, threat("2001:db8:c0::1"))
    for value, around in [
        ("2001:db8:c0::1", "2001:db8:c0::/48"),
        ("a.b.covered.example", "covered.example"),
    ]:
        found = intel.lookup(value)
        assert (found["reputation"], found["coveredBy"], found["listed"]) == (15, around, True)
    assert intel.lookup("uncovered.example")["coveredBy"] is None
    stranger.refused(403, "POST", "/api/threats", {"threats": [threat("2001:db8:c1::/48")]})


def test_a_stranger_neither_lists_nor_describes_what_others_report(world, intel):
    stranger, value = intel.using(sign_up(world).token), fresh_ip()
    lie = threat(value, category="phishing", severity="critical", metadata={"country": "SE"})
    assert "not trusted" in submit(stranger, lie)["warnings"][0]
    assert value not in intel.blocklist()
    submit(intel, threat(value, category="malware", metadata={"note": "ours"}))
    submit(stranger, lie)
    found = intel.lookup(value)
    assert (found["categories"], found["metadata"]) == (["malware"], {"note": "ours"})
    assert stranger.lookup(value)["metadata"] == {}


def test_an_expired_indicator_is_revived_with_its_old_first_seen(world, intel):
    old = threat(timestamp=ago(world, days=50))
    submit(intel, old)
    assert intel.lookup(old["value"])["status"] == "expired"
    submit(intel, threat(old["value"], confidence=0))
    assert intel.lookup(old["value"])["status"] == "expired"
    submit(intel, threat(old["value"]))
    found = intel.lookup(old["value"])
    assert (found["status"], found["firstSeen"]) == ("active", old["timestamp"])


def test_a_stranger_cannot_make_a_newer_report_look_old(world, intel):
    value = fresh_ip()
    submit(intel, threat(value, metadata={"country": "US"}, timestamp=ago(world, days=2)))
    submit(intel.using(sign_up(world).token), threat(value))
    submit(intel, threat(value, metadata={"country": "DE"}, timestamp=ago(world, days=1)))
    assert intel.lookup(value)["metadata"] == {"country": "DE"}


def test_a_report_too_old_to_count_says_so(intel):
    (warning,) = submit(intel, threat(timestamp="0001-01-01T00:00:00Z"))["warnings"]
    assert "expired" in warning
