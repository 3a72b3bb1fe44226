"""The marking that each entry of a file is given."""

import json
import secrets

import pytest

from tests.support.reading import IP, OTHER_IP, entries, indicator, items, misp, notices, stix
from vedette_intel.intake.imports.entry import Marking

NONE, DOUBTFUL = Marking(), Marking(doubtful=True)
CLEAR, GREEN, AMBER, RED = map(Marking, ("clear", "green", "amber", "red"))
STRICT = Marking("amber+strict")
WHITE_ID = "marking-definition--613f2e26-407d-48c7-9eca-b8e91df99dc9"
AMBER_ID = "marking-definition--f88d31f6-486f-44da-b317-01333bde0b82"
STRICT_ID = "marking-definition--939a9414-2ddd-4d32-a0cd-375ea402b003"
OWN_ID = "marking-definition--1"


def markings(content, given=None):
    return [entry.marking for entry in entries(content, given)]


def tags(*names):
    return {"Tag": [{"name": name} for name in names]}


@pytest.mark.parametrize(
    ("event", "group", "own", "expected"),
    [
        ({}, {}, {}, NONE),
        (tags("tlp:white"), {}, {}, CLEAR),
        (tags("tlp:green", "TLP:AMBER+STRICT"), {}, {}, STRICT),
        (tags("tlp:red"), {}, tags("tlp:clear"), RED),
        (tags("tlp:green"), tags("tlp:amber"), {}, AMBER),
        (tags("tlp:white"), {}, tags("tlp:red"), RED),
        ({"EventTag": [{"Tag": {"name": "tlp:red"}}]}, {}, {}, RED),
        (tags("tlp:ex:chr"), {}, {}, DOUBTFUL),
        (tags("tlp:green", "tlp:purple"), {}, {}, Marking("green", True)),
        (tags("PAP:RED"), {}, {}, NONE),
        ({"distribution": 0}, {}, {}, DOUBTFUL),
        ({"distribution": "4"}, {}, {}, DOUBTFUL),
        ({"distribution": "0"} | tags("tlp:white"), {}, {"distribution": "5"}, CLEAR),
        ({"distribution": "0"}, {}, tags("tlp:white"), Marking("clear", True)),
        (tags("tlp:white"), {}, {"distribution": "0"}, Marking("clear", True)),
        (tags("tlp:amber"), {}, {"distribution": "0"}, AMBER),
    ],
)
def test_the_strictest_misp_tag_holds(event, group, own, expected):
    attribute = {"type": "ip-dst", "value": IP, "to_ids": True} | own
    content = {"Event": event | {"Object": [group | {"Attribute": [attribute]}]}}
    assert markings(content) == [expected]


def test_a_searched_attribute_has_the_marking_of_the_event_inside_it():
    assert markings(misp({"Event": tags("tlp:red")})) == [RED]


def test_a_restricted_port_is_not_given_to_the_address_beside_it():
    address = {"type": "ip-dst", "value": IP, "to_ids": True}
    port = {"type": "port", "object_relation": "port", "value": "4444"} | tags("tlp:red")
    [entry] = entries({"Event": {"Object": [{"Attribute": [address, port]}]}})
    assert (entry.marking, entry.metadata) == (NONE, None)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({}, NONE),
        ({"object_marking_refs": [WHITE_ID]}, CLEAR),
        ({"object_marking_refs": [WHITE_ID, AMBER_ID]}, AMBER),
        ({"object_marking_refs": STRICT_ID}, STRICT),
        ({"object_marking_refs": [OWN_ID]}, DOUBTFUL),
        ({"object_marking_refs": [{}]}, DOUBTFUL),
        ({"granular_markings": [{"marking_ref": AMBER_ID, "selectors": ["pattern"]}]}, AMBER),
        ({"granular_markings": [{"lang": "de", "selectors": ["name"]}]}, NONE),
        ({"labels": ["tlp:red"]}, RED),
    ],
)
def test_stix_markings_are_resolved(said, expected):
    assert markings(stix(indicator(**said))) == [expected]


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ({"definition_type": "tlp", "definition": {"tlp": "green"}}, GREEN),
        ({"extensions": {"extension-definition--1": {"tlp_2_0": "amber+strict"}}}, STRICT),
        ({"definition_type": "TLP", "name": "TLP:RED"}, RED),
        ({"definition_type": "statement", "definition": {"statement": "Copyright"}}, NONE),
        ({"definition_type": "statement", "definition": {"statement": "TLP:AMBER"}}, AMBER),
        ({"definition_type": "tlp", "definition": {"tlp": "purple"}}, DOUBTFUL),
        ({"definition_type": "secrecy", "definition": {"level": "high"}}, DOUBTFUL),
    ],
)
def test_a_bundle_may_define_its_own_markings(definition, expected):
    defined = {"type": "marking-definition", "id": OWN_ID} | definition
    assert markings(stix(indicator(object_marking_refs=[OWN_ID]), defined)) == [expected]


def test_a_bundle_cannot_loosen_a_well_known_marking():
    defined = {"type": "marking-definition", "id": AMBER_ID, "definition": {"tlp": "white"}}
    assert markings(stix(indicator(object_marking_refs=[AMBER_ID]), defined)) == [AMBER]


@pytest.mark.parametrize("reference", [AMBER_ID, OWN_ID])
@pytest.mark.parametrize("kind", ["report", "campaign"])
def test_a_restricted_name_goes_only_to_indicators_as_restricted(kind, reference):
    marked = {"object_marking_refs": [reference]}
    named = {"type": kind, "id": f"{kind}--1", "name": "Breach"} | marked
    named["object_refs"] = ["indicator--1", "indicator--2"]
    content = stix(named, indicator(), indicator(OTHER_IP, 2, **marked))

    assert [entry.metadata for entry in entries(content)] == [None, {"campaign": "Breach"}]
    assert "--tlp" in notices(content)[0]


def test_a_restricted_relationship_is_not_told():
    link = {"type": "relationship", "id": "relationship--1", "relationship_type": "indicates"}
    link |= {"source_ref": "indicator--1", "target_ref": "malware--1"}
    malware = {"type": "malware", "id": "malware--1", "name": "Mozi"}
    [entry] = entries(stix(indicator(), malware, link | {"object_marking_refs": [AMBER_ID]}))
    assert entry.metadata is None


@pytest.mark.parametrize("column", ["tlp", "TLP Level", "marking.tlp", "Traffic Light Protocol"])
def test_a_column_marks_each_row(column):
    cells = ["TLP:RED", "", "White", "amber strict", "unknown", "2", "red (for now)"]
    content = "\n".join([f"ip,{column}", *(f"{IP},{cell}" for cell in cells)])
    expected = [RED, NONE, CLEAR, STRICT, DOUBTFUL, DOUBTFUL, Marking("red", True)]
    assert markings(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        f'ip,tags\n{IP},"c2,tlp:red"\n{OTHER_IP},c2',
        f"ip,tlp,tlp\n{IP},red,\n{OTHER_IP},,",
        f"type,value,tlp\nmutex,abc,TLP:RED\nip,{IP},TLP:RED\nip,{OTHER_IP},",
        [{"ip": IP, "tlp": "red"}, {"ip": OTHER_IP}],
        [{"ip": IP, "tags": [{"name": "tlp:red"}]}, {"ip": OTHER_IP}],
        [{"ip": IP, "marking": {"tlp": "RED"}}, {"ip": OTHER_IP}],
        {IP: {"tlp": "red"}, OTHER_IP: {}},
        {"data": [{"tlp": "red", "ips": [IP]}, {"ips": [OTHER_IP]}]},
        f'{{"ip": "{IP}", "tlp": "red"}}\n{{"ip": "{OTHER_IP}"}}',
    ],
)
def test_a_records_marking_holds_for_it_alone(content):
    assert markings(content) == [RED, NONE]


def test_a_level_in_a_table_without_a_header_is_doubtful():
    assert markings(f"{IP},22,amber\n{OTHER_IP},22,white") == [DOUBTFUL, NONE]


def test_a_stray_comma_does_not_hide_a_rows_marking():
    assert markings(f"ip,note,tlp\n{IP},one,,red") == [RED]


@pytest.mark.parametrize(
    "content",
    [
        {"tlp": "amber", "iocs": [{"ip": IP, "tlp": "white"}]},
        {"meta": {"TLP": "amber"}, "data": {"ips": [IP]}},
        {"header": {"tlp": "amber"}, "found": [{"ip": IP}]},
        {"title": "Weekly list (TLP:AMBER)", "ips": [IP]},
        [{"tlp": "amber"}, {"ip": IP}],
        stix(indicator()) | {"tlp": "amber"},
        f'{{"type": "metadata", "tlp": "amber"}}\n{{"ip": "{IP}"}}',
        f"// TLP:AMBER\n{json.dumps([IP])}",
        f"# TLP:AMBER\n{IP}",
        f"TLP:AMBER\n{IP}",
        f"{IP}\n" * 1000 + "# TLP:AMBER",
        "# tlp: amber\n0.0.0.0 a.example",
        "! TLP:AMBER\n||a.example^",
        "; TLP:AMBER\na.example CNAME .",
        f"Weekly list,TLP:AMBER,\nip,port,tlp\n{IP},22,clear",
        f"TLP,Amber\nip,port\n{IP},22",
        f"Indicator (TLP:AMBER),port\n{IP},22",
        f"ip,port\n{IP},22\nTLP:AMBER,",
        f"ip,port,note\n{IP},22,\nHandling,TLP:AMBER,Page 1",
    ],
    ids=lambda content: str(content)[:40],
)
def test_a_wrapper_title_or_comment_marks_the_whole_file(content):
    assert set(markings(content)) == {AMBER}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("TLP:RED", RED),
        ("**TLP: Amber + Strict**", STRICT),
        ("_TLP:AMBER_STRICT_", STRICT),
        ("| TLP | GREEN |", GREEN),
        ("UNCLASSIFIED//TLP:AMBER", AMBER),
        ("Traffic Light Protocol (TLP): AMBER", AMBER),
        ("TLP 2.0: AMBER", AMBER),
        ("TLP\u2011AMBER", AMBER),
        ("This report is marked TLP:RED, so tell nobody.", RED),
        ("TLP:CLEAR, but the appendix is TLP:AMBER.", AMBER),
        ("TLP:CLEAR. Sources may use TLP:CLEAR when there is no risk.", CLEAR),
        ("TLP:AMBER\nTLP:CLEAR means that it may be shared.", AMBER),
        ("TLP:CLEAR means that it may be shared.", NONE),
        ("TLP:RED means that it may not be shared.", DOUBTFUL),
        ("The levels are TLP:RED, TLP:AMBER, TLP:GREEN and TLP:CLEAR.", DOUBTFUL),
        ("TLP:ROUGE", DOUBTFUL),
        ("TLP:\nRED", DOUBTFUL),
        ("Read about TLP at https://www.first.org/tlp: it is short.", NONE),
        ("Also tlp-red[.]example and hxxp://a[.]example/TLP:CLEAR are bad.", NONE),
        ("The TLP reduces leaks.", NONE),
    ],
)
def test_a_banner_anywhere_in_a_report_holds_for_all_of_it(line, expected):
    assert set(markings(f"It calls evil[.]example.\n\n{line}", "text")) == {expected}


def test_a_withdrawal_keeps_its_marking():
    [withdrawal] = items(stix(indicator(revoked=True, object_marking_refs=[AMBER_ID])))
    assert withdrawal.marking == AMBER


@pytest.mark.parametrize(
    ("marking", "tlp"),
    [
        (
            '"object_marking_refs": ["marking-definition--5e57c739-391a-4eb3-b6be-7d15ca92d5ed"]',
            "red",
        ),
        (
            '"object_marking_refs": ["marking-definition--00000000-0000-4000-8000-000000000000"]',
            "amber+strict",
        ),
        ('"distribution": "0"', "amber+strict"),
    ],
)
def test_a_document_that_is_wrapped_in_other_text_keeps_its_restriction(world, marking, tlp):
    digest = secrets.token_hex(32)
    mail = f'Here is the event.\n\n{{\n  "value": "{digest}",\n  {marking}\n}}\nRegards\n'
    assert world.intel.post("/api/import", mail)["format"] == "text"
    assert world.intel.lookup(digest)["tlp"] == tlp
    assert digest not in world.intel.using(world.key("feed")).blocklist("hash")


def test_a_file_in_a_form_is_refused_with_the_right_command(world):
    answer = world.intel.client.post(
        "/api/import", files={"file": b"192.0.2.1"}, headers=world.intel.headers
    )
    assert answer.status_code == 400
    assert "--data-binary" in answer.json()["error"]
