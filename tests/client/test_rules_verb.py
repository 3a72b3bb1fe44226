import pytest

from tests.client.tables import counts
from vedette_client import rule_files

YARA = "rule marker {\n  condition:\n    filesize == 7\n}\n"
SIGMA = """title: 'A marker'
logsource: {product: linux}
detection: {words: [marker], condition: words}
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.b.YAR", YARA, ("yara", "a.b", "a.b")),
        ("a.yml", SIGMA, ("sigma", "a", "A marker")),
        ("a.yaml", "id: ATR-1\n", ("atr", "a", "a")),
        ("atr/deep/a.yaml", "title: Loop\r\n", ("atr", "a", "Loop")),
    ],
)
def test_a_file_gives_its_family_id_and_name(tmp_path, name, content, expected):
    write(tmp_path, {name: content})

    rule = rule_files.read(tmp_path / name, tmp_path)

    assert (rule.family, rule.id, rule.text.name) == expected


def test_a_rule_is_read_in_any_unicode_encoding_but_no_code_page_is_guessed(tmp_path):
    file, content = tmp_path / "a.yar", f"// © Müller\n{YARA}"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_text(content, encoding)
        assert rule_files.read(file, tmp_path).text.content == content

    file.write_text(content, "cp1252")
    with pytest.raises(ValueError, match="not UTF-8"):
        rule_files.read(file, tmp_path)


def test_sync_sends_changes_names_broken_rules_and_prunes_only_when_asked(run, tmp_path, vedette):
    write(tmp_path, {"r/a.yar": YARA, "r/b.yar": YARA, "r/c.yar": YARA, "r/d.yml": SIGMA})
    write(tmp_path, {"r/.github/ci.yml": "on: push"})
    assert counts(run("rules", "sync", "r"))["Added"] == 4
    write(tmp_path, {"r/a.yar": YARA.replace("==", "== =="), "r/b.yar": YARA.replace("7", "8")})
    (tmp_path / "r/c.yar").unlink()

    done = run("rules", "sync", "r")

    assert counts(done) == {"Added": 0, "Updated": 1, "Unchanged": 1, "Removed": 0, "Failed": 1}
    assert done.returncode == 1
    assert "r/a.yar" in done.stderr
    assert "line 3" in done.stderr
    run("rules", "sync", "r", "--prune")
    assert {rule.id for rule in vedette.intel.list_rules()} == {"a", "b", "d"}


def test_an_empty_folder_prunes_nothing(run):
    assert "holds no" in run("rules", "sync", ".", "--prune").stderr
