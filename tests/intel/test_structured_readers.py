import json

import pytest

from vedette_intel.intake.imports.entry import Entry, NotReadable
from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.readers import documents, json_lines, table
from vedette_intel.intake.imports.records import dates
from vedette_schema.intel import Problem
from vedette_schema.wire import encode

MD5, SHA1 = "ab" * 16, "cd" * 20
IP, OTHER_IP = "203.0.113.7", "203.0.113.9"


def values(items):
    return [i.indicator.value for i in items if isinstance(i, Entry) and not i.context]


def problems(items):
    return [item for item in items if isinstance(item, Problem)]


def rows(text):
    return list(table.read(text.split("\n")))


def document(value, expected="json"):
    found, items = documents.read(json.dumps(value), None)
    assert found == expected
    return list(items)


def indicator(pattern, number=1, **more):
    return {"type": "indicator", "id": f"indicator--{number}", "pattern": pattern, **more}


def bundle(*objects):
    return document({"type": "bundle", "objects": objects}, "stix")


def attribute(type, value, **more):
    return {"type": type, "value": value, "to_ids": True, **more}


@pytest.mark.parametrize(
    ("text", "delimiter", "preamble"),
    [
        (f"ip,port\n{IP},22", ",", 1),
        (f"Weekly list;;\n\nIP;Port;Note\n{IP};22;a, b", ";", 3),
        (f"# A feed\n# id|ip|malware\n1|{IP}|Mozi", "|", 2),
        (f"sep=;\nip;port\n{IP};22", ";", 2),
        (f"2024-01-02\t{IP}\tMozi", "\t", 0),
        (f"#,Indicator\n1,{IP}", ",", 1),
        (f"Indicator\n{IP}", "\t", 1),
    ],
)
def test_a_table_is_found_however_it_is_laid_out(text, delimiter, preamble):
    layout = tables.layout(text.split("\n"))
    assert (layout.delimiter, layout.preamble) == (delimiter, preamble)
    assert values(rows(text)) == [IP]


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"# IP\tcount\n{IP}\t9\n{OTHER_IP}\t8",
        "203.0.113.0/24 ; SBL1\n198.51.100.0/24 ; SBL2",
        "http://a.example/x,y\nhttp://b.example/\nhttp://c.example/?p=1,2,3",
        "0.0.0.0\ta.example\n0.0.0.0\tb.example",
        f"We saw three things, all of them bad.\nFirst, a scan.\n{IP}\nThen, nothing.",
    ],
)
def test_lists_and_prose_are_no_tables(text):
    assert tables.layout(text.split("\n")) is None


def test_each_row_of_a_table_reads_alone_as_it_does_in_the_whole():
    lines = ["Title,,", "Type,Indicator,Name", "Filename,a.zip,x", f"IP,{IP},", f"MD5,{MD5},b.com"]
    preamble = lines[: tables.layout(lines).preamble]
    pieces = [values(table.read([*preamble, line])) for line in lines[len(preamble) :]]
    assert pieces == [[], [IP], [MD5]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'value,entity_type\n"{MD5},{SHA1}",file\nrun.com,file', [MD5, SHA1]),
        (f"type,value\nfile name,a.com\nja3,{MD5}\nversion,1.2.3.4\nC2,{IP}", [IP]),
        (f"reference,reporter,ip\nhttps://blog.example/a,me@a.example,{IP}", [IP]),
        (f"sha1,md5,url\n{SHA1},{MD5},https://scanner.example/{MD5}", [SHA1, MD5]),
        (f"ip,hostname\n{IP},pool.isp.example\n,bad.example", [IP, "bad.example"]),
        (f"ip,domain\n{IP},bad[.]example", [IP, "bad.example"]),
        ("indicator,note\nrun.exe,x\nTrojan.Agent,x\nbad.example,x", ["bad.example"]),
        (f"run.com,{MD5}\nother.exe,{SHA1}", [MD5, SHA1]),
        (f"When,Wer,Link\n2024-01-02,{IP},https://blog.example/a", [IP]),
        (f"src_ip,dst_ip\n{IP},{OTHER_IP}", []),
        ("url,tag\nhttp://a.example/x,y,mozi", []),
        (f"value,type,reputation,category\n{IP},ip,90,c2", [IP]),
    ],
)
def test_only_the_subject_of_a_row_is_an_indicator(text, expected):
    assert values(rows(text)) == expected


def test_details_are_kept():
    [entry] = rows(
        "ioc;Port;Malware;Threat type;Confidence;Technique;Campaign;First seen;Last seen\n"
        f"{IP}:8080;80, 443;Mozi;botnet_cc;0,75;t1071.001;Spring;2024-02-01 10:00 UTC;01/02/2024"
    )
    assert (entry.indicator.port, entry.category, entry.confidence) == (8080, "c2", 0.75)
    assert (str(entry.first_seen), entry.last_seen) == ("2024-02-01T10:00:00.000Z", None)
    assert entry.metadata == {
        "ports": [80, 443],
        "malware": ["Mozi"],
        "mitreIds": ["T1071.001"],
        "campaign": "Spring",
    }


@pytest.mark.parametrize(
    "text", ["2024/3/15", "15/03/2024", "3/15/2024", "15.03.2024", "15-Mar-2024", "March 15, 2024"]
)
def test_a_date_with_one_reading_is_kept(text):
    assert str(dates.read(text)) == "2024-03-15T00:00:00.000Z"


def test_a_comma_after_the_last_json_entry_is_forgiven():
    text = f'["http://a.example/,]", "{IP}",]'
    assert values(documents.read(text, None)[1]) == ["http://a.example/,]", IP]


def test_a_stray_quote_spoils_only_its_row():
    items = rows(f'ip,note\n{IP},"two\nlines"\n198.51.100.1,"open\n{OTHER_IP},fine\nnonsense,x')
    assert values(items) == [IP, OTHER_IP]
    assert [problem.line for problem in problems(items)] == [4, 6]


@pytest.mark.parametrize(
    "export",
    [
        [IP],
        {"ips": [IP], "allowlist": [OTHER_IP], "url": "https://publisher.example/"},
        {"url": "https://publisher.example/", "found": [{"ip": IP}]},
        {"17": [{"ioc_value": f"{IP}:80", "ioc_type": "ip:port", "reference": "http://a.example"}]},
        {IP: {"count": 3}},
        {"threats": [{"type": "ip", "value": IP, "source": "a.example"}]},
        {"ok": True, "data": {"iocs": [{"value": IP}], "removed": [{"value": OTHER_IP}]}},
        {"iocs": [{"value": "203.0.113.0/24", "pieces": [IP]}]},
        {"hits": {"hits": [{"_source": {"ip": IP}}]}},
        [{"name": "a.com", "hosting": {"ip": OTHER_IP}, "indicator": IP}],
    ],
)
def test_records_are_found_wherever_an_export_keeps_them(export):
    assert values(document(export)) == [IP]


def test_metadata_is_small_and_storable():
    record = {"ip": IP, "malware": ["a\0", "\ud800", "x" * 9999], "confidence": float("nan")}
    text = json.dumps(record)[:-1] + f', "port": {"9" * 9999}}}'
    [entry] = documents.read(text, None)[1]
    assert entry.confidence is None
    assert encode(entry.metadata) == encode({"malware": ["x" * 120]})


@pytest.mark.parametrize("text", ["[" * 100_000, '{"ip": "203.0', "{} trailing"])
def test_broken_json_is_refused(text):
    with pytest.raises(NotReadable):
        documents.read(text, None)


def test_a_bad_json_line_does_not_stop_the_rest():
    items = list(json_lines.read(["{", "", '{"message": "hello"}', json.dumps({"ip": IP})]))
    assert values(items) == [IP]
    assert [problem.line for problem in problems(items)] == [1, 3]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (f"[ipv4-addr:value='{IP}'] OR [file:hashes.MD5 = '{MD5}']", [IP, MD5]),
        (f"[ipv4-addr:value IN ('{IP}', '{OTHER_IP}')] WITHIN 5 SECONDS", [IP, OTHER_IP]),
        (f"[file:name = 'a.com' AND file:hashes.'SHA-1' = '{SHA1}']", [SHA1]),
        (r"[url:value = 'http://a.example/it\'s']", ["http://a.example/it's"]),
        (f"[network-traffic:dst_ref.value = '{IP}' AND network-traffic:dst_port = 80]", [IP]),
        (f"[ipv4-addr:value != '{IP}' OR ipv4-addr:value NOT IN ('{IP}')]", []),
        (f"[ipv4-addr:value = '{IP}'] AND [process:name = 'a']", []),
        (f"[ipv4-addr:value = '{IP}'] FOLLOWEDBY [ipv4-addr:value = '{OTHER_IP}']", []),
        (f"[x509-certificate:hashes.'SHA-1' = '{SHA1}']", []),
        (f"[ipv4-addr:value = '{IP}'", []),
        ("(" * 5000, []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_pattern_gives_only_values_that_match_it_alone(pattern, expected):
    items = bundle(indicator(pattern))
    assert values(items) == expected
    assert bool(problems(items)) != bool(expected)


def test_a_revoked_indicator_is_skipped_in_every_version():
    pattern = f"[ipv4-addr:value = '{IP}']"
    revoked = indicator(pattern, modified="2024-02-01T00:00:00Z", revoked=True)
    assert values(bundle(revoked, indicator(pattern, modified="2024-01-01T00:00:00Z"))) == []


def test_a_report_names_the_campaign_of_what_it_refers_to():
    inside, outside = bundle(
        {"type": "report", "id": "report--1", "name": "Spring", "object_refs": ["indicator--1"]},
        indicator(f"[ipv4-addr:value = '{IP}']", confidence=1),
        indicator(f"[ipv4-addr:value = '{OTHER_IP}']", 2),
    )
    assert (inside.metadata, inside.confidence) == ({"campaign": "Spring"}, 0.01)
    assert outside.metadata is None


def test_misp_gives_only_live_attributes_marked_for_detection():
    event = {
        "info": "Spring",
        "Attribute": [
            attribute("ip-dst|port", f"{IP}|443"),
            attribute("ip-dst", OTHER_IP, to_ids="0"),
            attribute("ip-dst", OTHER_IP, deleted=True),
            attribute("imphash", MD5),
        ],
        "Object": [
            {"Attribute": [attribute("filename|sha1", f"a.com|{SHA1}")]},
            {"deleted": True, "Attribute": [attribute("md5", MD5)]},
        ],
    }
    items = document({"Event": event}, "misp")
    assert values(items) == [IP, SHA1]
    assert (items[0].indicator.port, items[0].metadata) == (443, {"campaign": "Spring"})


def test_misp_says_when_nothing_has_to_ids():
    event = {"Event": {"Attribute": [attribute("md5", MD5, to_ids=False)]}}
    entry, notice = document(event, "misp")
    assert entry.context
    assert "no attribute has to_ids" in notice.text
