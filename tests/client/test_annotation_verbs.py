import json

from tests.support.samples import fresh_ip


def test_a_lookup_shows_imported_context_with_tags_and_notes(run, vedette):
    value = fresh_ip()
    table = f"ip,malware,tags,comment\n{value},Vidar,stealer,From a lure\n"
    made = vedette.intel.import_file(table.encode(), name="partner")
    assert run("tag", value, "Case-1", "vpn").returncode == 0
    assert run("note", value, "On the\x1b[2J", "gateway", "--tlp", "amber").returncode == 0
    shown = run("lookup", value).stdout
    for text in (f"import {made.id} (partner)", "Vidar", "stealer", "From a lure", "Case-1, vpn"):
        assert text in shown
    assert "On the\\x1b[2J gateway" in shown
    assert "[TLP:AMBER]" in shown


def test_tags_and_notes_are_listed_and_removed(run, vedette):
    vedette.intel.import_file((value := fresh_ip()).encode())
    run("tag", value, "One", "two")
    failed = run("tag", value, "one", "three", "--remove")
    assert (failed.returncode, "three" in failed.stderr) == (1, True)
    assert run("tag", value, "ONE", "--remove").returncode == 0
    assert json.loads(run("tag", value, "--json").stdout)["text"] == "two"
    note = json.loads(run("note", value, "A note", "--json").stdout)
    assert note["id"] in run("note").stdout
    assert run("note", "--remove", note["id"]).returncode == 0
    assert run("note", "--remove", note["id"]).returncode == 1
    assert run("note", value).stdout == "There are no notes.\n"
    assert "nothing is stored" in run("tag", fresh_ip(), "a").stderr
