import pytest

from tests.support.samples import fresh, real_data

UPDATE = "/api/feeds/agent-update"
YARA = 'rule miner {\n  strings:\n    $a = "xmrig"\n  condition:\n    $a\n}\n'
SIGMA = "title: T\nlogsource:\n  product: linux\ndetection:\n  words: [xmrig]\n  condition: words\n"
ATR = "title: T\nid: ATR-1\nseverity: high\ndetection:\n  conditions: [a]\n"
SOUND = {"yara": YARA, "sigma": SIGMA, "atr": ATR}


def rule(content):
    return {"name": "A rule", "content": content}


@pytest.mark.parametrize(
    ("family", "content", "expected"),
    [
        ("yara", YARA.replace("    $a\n", "    $a and nonsense\n"), "line 5: "),
        ("yara", YARA.replace('"xmrig"', "= ="), "line 3: "),
        ("yara", '\ninclude "other.yar"\n' + YARA, "line 2: "),
        ("yara", "// nothing\n", "line 1: holds no rule"),
        ("sigma", SIGMA.replace("  product", "\tproduct"), "line 3: "),
        ("sigma", SIGMA.replace("  condition: words\n", ""), "line 5: the key detection.condition"),
        ("sigma", SIGMA.replace(": words", ": null"), "line 5: the key detection.condition"),
        ("sigma", SIGMA + "---\ntitle: Second\n", "line 8: the key logsource"),
        ("atr", ATR.replace("high", "high: very"), "line 3: "),
        ("atr", ATR.replace("high", "~"), "line 1: the key severity"),
        ("atr", "just words", "line 1: the key title"),
        ("atr", "null", "line 1: holds no rule"),
    ],
)
def test_a_broken_rule_is_refused_with_its_line_and_the_old_stays(intel, family, content, expected):
    path = f"/api/rules/{family}/{fresh('rule')}"
    intel.put(path, rule(SOUND[family]))
    assert expected in intel.refused(400, "PUT", path, rule(content))["error"]
    assert intel.get(path)["content"] == SOUND[family]
    intel.delete(path)


def test_a_bad_family_id_or_size_is_refused(intel):
    intel.refused(400, "PUT", "/api/rules/snort/miner", rule(YARA))
    intel.refused(400, "PUT", "/api/rules/yara/.hidden", rule(YARA))
    intel.refused(413, "PUT", "/api/rules/yara/large", rule(YARA + " " * 400_000))
    intel.refused(404, "DELETE", "/api/rules/yara/large")


def test_rules_are_found_by_part_of_a_name_or_id(intel):
    one, other = fresh("rule"), fresh("rule")
    intel.put(f"/api/rules/yara/{one}", {"name": "100% Miner", "content": YARA})
    intel.put(f"/api/rules/yara/{other}", {"name": "100 miners", "content": YARA})
    for text, expected in (("0% mINER", [one]), (other.upper(), [other])):
        assert [each["id"] for each in intel.get("/api/rules", q=text)] == expected


def test_only_an_operator_changes_rules(world):
    admin = world.intel.using(world.key("admin"))
    world.settle()
    admin.refused(403, "PUT", "/api/rules/yara/miner", rule(YARA))
    admin.refused(403, "DELETE", "/api/rules/yara/miner")


def test_a_delta_tells_added_changed_and_deleted_rules_apart(alone):
    intel = alone.intel
    for name in ("same", "changed", "deleted"):
        intel.put(f"/api/rules/yara/{name}", rule(YARA))
    version = intel.get(UPDATE)["version"]
    intel.put("/api/rules/yara/same", rule(YARA))
    intel.put("/api/rules/yara/changed", rule(YARA + "\n"))
    intel.put("/api/rules/yara/added", rule(YARA))
    intel.delete("/api/rules/yara/deleted")
    assert intel.get(UPDATE, currentVersion=version)["rules"]["yara"] == {
        "added": 1,
        "updated": 1,
        "removed": 1,
        "files": [{"id": "added"} | rule(YARA), {"id": "changed"} | rule(YARA + "\n")],
        "removedIds": ["deleted"],
    }
    left = ["added", "changed", "same"]
    assert [each["id"] for each in intel.get(UPDATE)["rules"]["yara"]["files"]] == left
    assert [each["id"] for each in intel.get("/api/rules", family="yara")] == left


def test_real_rules_load_and_reach_an_update(alone):
    folder = real_data("rules")
    files = {
        (family, path.stem): path.read_text(encoding="utf-8-sig")
        for family in SOUND
        for path in (folder / family).glob("*.y*")
    }
    assert {family for family, _ in files} == SOUND.keys()
    for (family, name), content in files.items():
        alone.intel.put(f"/api/rules/{family}/{name}", rule(content))
    sent = alone.intel.get(UPDATE)["rules"]
    assert {(f, each["id"]): each["content"] for f in sent for each in sent[f]["files"]} == files


def test_the_first_rule_is_sent_though_the_database_clock_ran_ahead_at_set_up(alone):
    alone.sql("intel", "UPDATE folded SET bundle_at = bundle_at + interval '1 hour'")
    version = alone.intel.get(UPDATE)["version"]
    alone.intel.put("/api/rules/yara/miner", rule(YARA))
    assert alone.intel.get(UPDATE, currentVersion=version)["rules"]["yara"]["added"] == 1
