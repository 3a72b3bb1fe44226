import json

import pytest

from vedette_client import policy_files
from vedette_client.yaml_values import InvalidFile
from vedette_schema.policies import NewPolicy, Rule

YAML = """\
name: Café
tags: [web]
rules:
  - type: block_ip
    enabled: false
    config:
      window: 10m
      threshold: 10
"""
POLICY = NewPolicy(
    "Café", [Rule("block_ip", {"window": "10m", "threshold": 10}, False)], tags=["web"]
)
RULE = {"type": "block_ip", "enabled": False, "config": POLICY.rules[0].config}
DOCUMENT = {"name": "Café", "tags": ["web"], "rules": [RULE]}
SAME = {
    "crlf": YAML.replace("\n", "\r\n").encode(),
    "bom": YAML.encode("utf-8-sig"),
    "utf-16": YAML.encode("utf-16"),
    "windows-1252": YAML.encode("cp1252"),
    "trailing tabs": YAML.replace("\n", "\t\n").encode(),
    "no-break spaces": YAML.replace(" ", "\xa0").encode(),
    "markers": f"---\n# ours\n{YAML}---\n".encode(),
    "no": YAML.replace("false", "No").encode(),
    "quoted no": YAML.replace("false", '"false"').encode(),
    "not octal": YAML.replace(": 10\n", ": 010\n").encode(),
    "quoted number": YAML.replace(": 10\n", ': "10"\n').encode(),
    "capitals": YAML.replace("block_ip", "BLOCK_IP").encode(),
    "empty values": f"description:\norg_id: null\n{YAML}      trigger:\n".encode(),
    "merge": YAML.replace("window: 10m", "<<: {window: 10m, threshold: 1}").encode(),
    "json": json.dumps(DOCUMENT, separators=",:").encode(),
    "json with tabs": json.dumps(DOCUMENT, indent="\t").encode(),
    "an answer": json.dumps({"ok": True, "data": DOCUMENT | {"version": "v1"}}).encode(),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_means_the_same_however_it_was_saved(form):
    found = policy_files.read(SAME[form])
    assert (found.policy, found.is_global) == (POLICY, False)


def test_text_stays_text_where_yaml_would_guess():
    found = policy_files.read(b"name: 2026-03-07\ntags: [no, 1.10, 010, 12:30]\nrules: []").policy
    assert (found.name, found.tags) == ("2026-03-07", ["no", "1.10", "010", "12:30"])


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize("name", ["🔥", "缉肪爆幅" * 5])
def test_a_name_in_any_script_is_kept(name, escaped):
    content = json.dumps(DOCUMENT | {"name": name}, indent=2, ensure_ascii=escaped).encode()
    assert policy_files.read(content).policy.name == name


def test_what_is_written_reads_back_as_it_was():
    texts = ["no", "nO", "1e3", "09", "null", "", "! x", "a: #b", "a \nb\t\n", "\x1b[2J", "\x85"]
    params = {"texts": texts, "<<": 1, "flag": True, "ratio": 1e-07, "none": None, "on": {}}
    rules = [Rule("custom", {"condition": '!has(event.x) && a == "b"', "params": params})]
    policy = NewPolicy("yes", rules, "Two \nlines", "007", ["off"])
    written = policy_files.write(policy)
    assert policy_files.read(written.encode()).policy == policy
    assert "\x1b" not in written


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("tags:", "tag:", "line 2: tag: is unknown. Did you mean tags?"),
        ("[web]", "web", "line 2: tags: expected a list"),
        ("enabled:", "enable:", "line 5: rules[0].enable: is unknown. Did you mean enabled?"),
        ("false", "never", 'line 5: rules[0].enabled: expected true or false, not "never"'),
        ("block_ip", "block", "line 4: rules[0].type: expected one of"),
        ("- type: block_ip", "-", "line 5: rules[0].type: is missing"),
        ("      threshold", "    threshold", "line 8: rules[0].threshold: belongs in config"),
        ("threshold", "window", "line 8: rules[0].config.window: is given twice"),
        (": 10\n", ": 1,5\n", "line 8: rules[0].config.threshold: expected a number"),
        ("      window", "\twindow", "line 7: has a tab"),
        ("10m", "! 10m", "line 7: put text that begins with ! in quotes"),
        ("10m", '"10m', "that begins on line 7"),
        ("Café", '" "', "line 1: name: must be one line"),
        ("Café", "a\x00", "line 1: holds a control character"),
        ("tags: [web]", "global: yes\norg_id: a", "line 2: global: a global policy cannot have"),
        ("tags: [web]", "---", "line 3: a second document begins"),
        (YAML, "name: a\nrules:\n", "rules: is missing"),
        (YAML, "# nothing", "is empty"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_line(old, new, error):
    with pytest.raises(InvalidFile) as raised:
        policy_files.read(YAML.replace(old, new).encode())
    assert error in str(raised.value)
