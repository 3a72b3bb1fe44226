"""The comments, tags, families, actors, titles and references that each format gives."""

import gzip
import json

import pytest

from tests.support.samples import misp, real_data
from vedette_intel.intake.imports.entry import Entry
from vedette_intel.intake.imports.readers import dispatch

IP, LINK = "45.9.148.7", "https://blog.example/post"
AMBER = {"object_marking_refs": ["marking-definition--f88d31f6-486f-44da-b317-01333bde0b82"]}


def contexts(text):
    _, items = dispatch.read(lambda: iter(text.splitlines()), None)
    return [each.about for each in items if isinstance(each, Entry)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"# A header\n{IP}", None),
        (f"{IP} #", None),
        (f"{IP}  # Mirai  Loader", {"comments": ["Mirai Loader"]}),
        (f"{IP} ; SBL1", {"comments": ["SBL1"]}),
        (f"{IP} // see {LINK}/", {"comments": [f"see {LINK}/"], "references": [f"{LINK}/"]}),
        ("0.0.0.0 bad.example # Fake Shop", {"comments": ["Fake Shop"]}),
        ("$TTL 300\n@ SOA a. b. 1 2 3 4 5\nbad.example CNAME . ; Kit", {"comments": ["Kit"]}),
        (f"ip,tags,comment,reference\n{IP},None,-,javascript:alert(1)", None),
        (
            f'ip,Tags,Actor,Report Title,Notes,Link\n{IP},"a, A|tlp:white;b",FIN7,Q3,Hi,{LINK}',
            {"tags": ["a", "b"], "actors": ["FIN7"], "reports": ["Q3"], "comments": ["Hi"]}
            | {"references": [LINK]},
        ),
        (
            f"sha256_hash,file_name,signature\n{'ab' * 32},a.exe,AgentTesla",
            {"malware": ["AgentTesla"]},
        ),
        (
            json.dumps({"title": "Q3", "iocs": [{"ip": IP, "tags": ["a"]}]}),
            {"reports": ["Q3"], "tags": ["a"]},
        ),
        (json.dumps([{"ip": IP, "reference": LINK + "x" * 600}]), None),
    ],
)
def test_lists_and_records(text, expected):
    assert contexts(text) == [expected]


def bundle(**restricted):
    def link(source, kind, target):
        ends = {"source_ref": f"{source}--1", "target_ref": f"{target}--1"}
        return {"id": f"relationship--{kind}-{target}", "relationship_type": kind} | ends

    cited, members = {"external_references": [{"url": LINK}]}, {"object_refs": ["indicator--1"]}
    objects = {
        "indicator": {"pattern": f"[ipv4-addr:value = '{IP}']", "name": IP, "labels": ["c2"]},
        "malware": {"name": "Emotet", "aliases": ["Geodo"]},
        "campaign": {"name": "Spring"},
        "intrusion-set": {"name": "TA542"},
        "threat-actor": {"name": "Only uses it"},
        "report": {"name": "Q3", "labels": ["finance"]} | cited | members,
        "note": {"content": "Confirmed"} | members,
        "attribution": link("campaign", "attributed-to", "intrusion-set"),
        "indication": link("indicator", "indicates", "malware"),
        "membership": link("indicator", "indicates", "campaign"),
        "use": link("threat-actor", "uses", "malware"),
    }
    whole = [
        {"id": f"{name}--1"} | each | restricted.get(name, {}) for name, each in objects.items()
    ]
    return json.dumps({"objects": [e | {"type": e["id"].partition("--")[0]} for e in whole]})


STIX = {
    "malware": ["Emotet", "Geodo"],
    "actors": ["TA542"],
    "reports": ["Q3"],
    "tags": ["finance", "c2"],
    "comments": ["Confirmed"],
    "references": [LINK],
}


def test_stix_gives_what_is_linked_to_an_indicator():
    assert contexts(bundle()) == [STIX]


@pytest.mark.parametrize(
    ("marked", "lost"),
    [
        *((name, {"malware"}) for name in ("malware", "indication")),
        *(
            (name, {"actors"})
            for name in ("campaign", "membership", "attribution", "intrusion-set")
        ),
        ("report", {"reports", "references", "tags"}),
        ("note", {"comments"}),
    ],
)
def test_stix_leaves_out_what_is_marked_more_strictly(marked, lost):
    (context,) = contexts(bundle(**{marked: AMBER}))
    assert {field for field in STIX if context.get(field) != STIX[field]} == lost
    assert contexts(bundle(**{marked: AMBER, "indicator": AMBER})) == [STIX]


def test_a_comment_that_claims_a_stricter_marking_is_left_out():
    (context,) = contexts(bundle(note={"content": "TLP:RED, the victim is Acme"}))
    assert "comments" not in context


def test_misp_gives_what_it_would_share_itself():
    actor = 'misp-galaxy:mitre-intrusion-set="Turla - G0010"'
    tags = ["tlp:white", "osint", actor, 'misp-galaxy:mitre-attack-pattern="Proxy - T1090"']
    own = {"comment": "Second stage", "Tag": [{"name": "c2"}, {"name": "ours", "local": 1}]}
    document = json.loads(misp("Q3", IP, tags, own))
    clusters = [{"value": "ComRAT"}, {"value": "Ours", "distribution": "0"}]
    document["Event"]["Galaxy"] = [{"type": "malpedia", "GalaxyCluster": clusters}]
    document["Event"]["Attribute"] += [
        {"type": "link", "value": f"{LINK}{number or ''}"} | rest
        for number, rest in enumerate(
            [{}, {"Tag": ["tlp:red"]}, {"deleted": True}, {"category": "Internal reference"}]
        )
    ]
    assert contexts(json.dumps(document))[0] == {
        "malware": ["ComRAT"],
        "actors": ["Turla"],
        "reports": ["Q3"],
        "tags": ["osint", actor, 'misp-galaxy:malpedia="ComRAT"', "c2"],
        "comments": ["Second stage"],
        "references": [LINK],
    }


@pytest.mark.parametrize(
    ("name", "field", "text"),
    [
        ("feeds/threatfox-recent.json.gz", "malware", "Vidar"),
        ("feeds/urlhaus-recent-2022.csv", "tags", "Mozi"),
        ("feeds/urlhaus-recent-2022.csv", "references", "urlhaus.abuse.ch"),
        ("feeds/feodo-ipblocklist-2021.csv", "malware", "Dridex"),
        ("stix-misp/mvt-rcs-lab.stix2", "malware", "RCSLab"),
        ("stix-misp/unit42-pikabot-meduza.stix.json", "reports", "Pikabot"),
        ("stix-misp/eset-turla-comrat.misp.json", "actors", "Turla"),
        ("stix-misp/eset-telebots.misp.json", "references", "welivesecurity"),
    ],
)
def test_real_files(name, field, text):
    content = real_data(name).read_bytes()
    content = gzip.decompress(content) if name.endswith(".gz") else content
    lines = content.decode().splitlines()
    _, items = dispatch.read(lambda: iter(lines), None)
    first = next(each for each in items if isinstance(each, Entry) and each.about)
    assert text in " ".join(first.about[field])
