"""The dates and versions that the entries of a file are given."""

import pytest

from tests.support.reading import IP, OTHER_IP, entries, indicator, items, misp, notices, stix
from vedette_intel.intake.imports.entry import Version, Withdrawal
from vedette_schema.intel import Problem
from vedette_schema.wire import EPOCH, Timestamp

JANUARY, FEBRUARY, MARCH = (f"2024-0{month}-01T00:00:00.000Z" for month in (1, 2, 3))
FEBRUARY_SECONDS = "1706745600"
at = Timestamp.parse


def table(*dates):
    return "\n".join(["ip;last seen", *(f"{IP};{date}" for date in dates)])


def days(content, dates=None):
    return [entry.dated and str(entry.dated)[:10] for entry in entries(content, None, dates)]


@pytest.mark.parametrize(
    ("content", "dated"),
    [
        ([{"ip": IP, "first_seen": JANUARY}], None),
        ([{"ip": IP, "dateAdded": JANUARY, "created": JANUARY}], None),
        ([{"ip": IP, "last_seen": FEBRUARY, "modified": MARCH}], FEBRUARY),
        ([{"ip": IP, "last_seen": None, "updated_at": FEBRUARY, "date": JANUARY}], FEBRUARY),
        ({"published": JANUARY, "ips": [IP]}, JANUARY),
        (f"# Last updated: 2024-01-01\n{IP}", None),
        (
            "# Report\n**Published:** January 1st, 2024\nIt calls evil[.]example.\nBeware it.",
            JANUARY,
        ),
        (misp(date="2024-01-01", timestamp=FEBRUARY_SECONDS), JANUARY),
        (misp({"timestamp": FEBRUARY_SECONDS}, date="2024-01-01"), FEBRUARY),
        (misp({"timestamp": FEBRUARY_SECONDS, "last_seen": JANUARY}), JANUARY),
        (misp({"first_seen": JANUARY}), None),
        (stix(indicator(created=JANUARY, valid_from=JANUARY, modified=MARCH)), MARCH),
        (stix(indicator(created=JANUARY, valid_from=JANUARY)), None),
        (stix(indicator(), {"type": "report", "id": "report--1", "published": MARCH}), MARCH),
    ],
)
def test_an_entry_is_dated_when_last_seen_else_modified_else_published(content, dated):
    [entry] = entries(content)
    assert entry.dated == (dated and at(dated))


@pytest.mark.parametrize(
    "content", [stix(indicator(valid_until=MARCH)), f"ip,Expires\n{IP},2024-03-01"]
)
def test_an_expired_entry_is_an_entry_with_an_end(content):
    [entry] = entries(content)
    assert entry.valid_until == at(MARCH)


@pytest.mark.parametrize(
    ("column", "off", "on"),
    [("c2_status", "offline", "online"), ("Status", "Inactive", ""), ("active", "FALSE", "1")],
)
def test_an_offline_row_is_an_inactive_entry(column, off, on):
    found = entries(f"ip,{column}\n{IP},{off}\n{OTHER_IP},{on}")
    assert [entry.inactive for entry in found] == [True, False]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["04/03/2026 10:00:00", "14/03/2026 11:30:00"], ["2026-03-04", "2026-03-14"]),
        (["4/3/26 9:05 PM", "3/14/26 9:05 AM"], ["2026-04-03", "2026-03-14"]),
        (["04-03-2026", "14-03-2026"], ["2026-03-04", "2026-03-14"]),
        (["04.03.2026", "03/03/2026"], ["2026-03-04", "2026-03-03"]),
        (["04/03/2026"] * 999 + ["14/03/2026"], ["2026-03-04"] * 999 + ["2026-03-14"]),
    ],
)
def test_one_date_settles_the_order_for_the_whole_file(written, expected):
    assert days(table(*written)) == expected
    assert notices(table(*written)) == []


def test_json_settles_the_order_too():
    assert days([{"ip": IP, "date": f"{day}/03/2026"} for day in (4, 14)])[0] == "2026-03-04"


@pytest.mark.parametrize("others", [["05/03/2026"], ["14/03/2026", "03/15/2026"]])
def test_dates_that_stay_ambiguous_are_left_unread_with_one_notice(others):
    content = table("04/03/2026", *others)

    [notice] = notices(content)
    assert days(content)[0] is None
    assert all(part in notice for part in ("04/03/2026", "dates=day-first", "--dates"))


def test_a_date_in_a_link_settles_nothing():
    assert days("url,last_seen\nhttp://a.example/14/03/2026,04/03/2026") == [None]


def test_the_callers_order_wins():
    content = table("04/03/2026", "14/03/2026")
    assert days(content, "month-first") == ["2026-04-03", "2026-03-14"]


def test_a_time_on_a_twelve_hour_clock_is_read():
    found = entries(table("3/14/2026 12:05 AM", "3/14/2026 1:05:09 PM"))
    assert [str(entry.dated)[11:19] for entry in found] == ["00:05:00", "13:05:09"]


@pytest.mark.parametrize("written", ["46095", "46095,5", "2026-03-14 07:XX:XX", "14-Mar-26"])
def test_the_day_is_read_as_spreadsheets_and_feeds_write_it(written):
    assert days(table(written)) == ["2026-03-14"]


def test_a_date_that_cannot_be_read_is_reported():
    [notice] = notices(table("never", "Tuesday", "soon"))
    assert "Tuesday" in notice


def test_a_stix_indicator_is_versioned_by_its_id():
    [entry] = entries(stix(indicator(modified=MARCH), indicator(OTHER_IP, modified=JANUARY)))
    assert (entry.indicator.value, entry.version) == (IP, Version("indicator--1", at(MARCH)))


@pytest.mark.parametrize("said", [{"revoked": True}, {"indicator_types": ["benign"]}])
@pytest.mark.parametrize("step", [1, -1])
def test_at_equal_times_a_withdrawal_wins(said, step):
    both = [indicator(modified=MARCH, **said), indicator(modified="2024-03-01T00:00:00Z")]
    assert items(stix(*both[::step])) == [Withdrawal(Version("indicator--1", at(MARCH), True))]


def test_a_revision_with_a_useless_pattern_still_replaces_the_old_one():
    revised = indicator(created=JANUARY, modified=MARCH, pattern="[process:name = 'a']")
    assert [type(item) for item in items(stix(revised))] == [Withdrawal, Problem]


def test_a_deleted_attribute_is_a_withdrawal():
    content = misp({"uuid": "AB-1", "deleted": True, "timestamp": FEBRUARY_SECONDS})
    assert items(content) == [Withdrawal(Version("ab-1", at(FEBRUARY), True))]


def test_an_attribute_is_withdrawn_when_its_object_is_deleted():
    attribute = {"uuid": "1", "type": "ip-dst", "value": IP, "to_ids": True, "timestamp": JANUARY}
    group = {"deleted": True, "timestamp": MARCH, "Attribute": [attribute]}
    assert items({"Event": {"Object": [group]}}) == [Withdrawal(Version("1", at(MARCH), True))]


def test_an_attribute_without_a_uuid_is_known_by_its_event_and_value():
    def version(value, **event):
        return entries(misp({"type": "url", "value": value}, **event))[0].version

    link = f"http://a.example/{'x' * 300}"
    assert version(link, uuid="1", info="Old") == version(link, uuid="1", info="New")
    assert version(link, info="One") != version(link, info="Other")
    assert version(link, uuid="1") != version(f"{link}y", uuid="1")
    assert len(version(link).object) < 200
    assert version(link).modified == EPOCH


@pytest.mark.parametrize(
    ("said", "context"),
    [
        ({}, False),
        ({"to_ids": False}, True),
        ({"Tag": [{"name": 'false-positive:risk="high"'}]}, True),
        ({"Tag": [{"name": 'false-positive:confirmed="true"'}]}, True),
        ({"Tag": [{"name": "False Positive"}]}, True),
        ({"Tag": [{"name": 'false-positive:risk="low"'}]}, False),
        ({"Tag": [{"name": 'false-positive:confirmed="false"'}]}, False),
    ],
)
def test_an_attribute_that_is_not_for_detection_is_context(said, context):
    [entry] = entries(misp(said))
    assert (entry.context, entry.version.withdrawn) == (context, context)


def test_a_row_without_to_ids_is_context_and_a_deleted_one_is_skipped():
    entry, problem = items(f"ip,to_ids,deleted\n{IP},0,0\n{OTHER_IP},1,1")
    assert (entry.context, problem.line) == (True, 3)


def test_the_date_field_of_a_rule_is_not_the_date_of_a_report():
    rule = f'rule loader {{\n meta:\n date = "2024-01-01"\n hash = "{"ab" * 32}"\n}}'
    assert ([entry.dated for entry in entries(rule)], notices(rule)) == ([None], [])
