import io
import json
import re
from datetime import UTC, datetime, timedelta

import httpx

from tests.client.tables import counts, table

GAP = "\n" * 10_000


def imported(done):
    """The ids of the imports, from the advice on undoing them."""
    assert done.returncode == 0, done.stderr
    return re.findall(r"vedette imports undo (\S+)", done.stdout)


def test_one_of_two_files_with_the_same_name_is_shown_and_undone(run, tmp_path, vedette):
    for folder, own in (("right", "192.0.2.131"), ("wrong", "192.0.2.132")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "iocs.csv").write_text(f"192.0.2.130\n{GAP}{own}\n")
    right, wrong = imported(run("import", "right/iocs.csv", "wrong/iocs.csv"))
    assert imported(run("import", "wrong/iocs.csv")) == [wrong]
    assert f"import {wrong}" in run("lookup", "192.0.2.132", "--explain").stdout
    assert "wrong/iocs.csv" in run("imports").stdout

    shown, undone = run("imports", "show", wrong), run("imports", "undo", wrong)

    assert "delists 1:\n- 192.0.2.132\n" in shown.stdout
    assert undone.stdout.startswith(shown.stdout)
    assert "delisted: 1;" in undone.stdout
    assert re.fullmatch(r"Finding what .*\nUndoing 2 values\. .*\n", undone.stderr)
    listed = [vedette.intel.lookup(f"192.0.2.{host}").listed for host in (130, 131, 132)]
    assert listed == [True, True, False]
    assert {right, wrong} & {each.id for each in vedette.intel.list_imports()} == {right}
    assert run("imports", "undo", wrong).returncode == 1


def test_an_undo_is_awaited_however_long_it_takes(vedette, monkeypatch):
    made, limits, send = vedette.intel.import_file(b"192.0.2.143"), [], httpx.Client.send

    def noting(client, request, **options):
        limits.append(request.extensions["timeout"]["read"])
        return send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", noting)
    assert vedette.intel.get_import(made.id).would_delist == 1
    assert vedette.intel.undo_import(made.id).delisted == 1
    assert limits == [None, None]


def test_a_file_is_sent_whole_again_after_a_failure(vedette, monkeypatch):
    file, send = io.BytesIO(b"192.0.2.153\n192.0.2.154\n"), httpx.Client.send
    file.readline()

    def fail_once(client, request, **options):
        monkeypatch.undo()
        send(client, request, **options)
        raise httpx.ReadError("The answer was lost.")

    monkeypatch.setattr(httpx.Client, "send", fail_once)
    result = vedette.intel.import_file(file)

    assert (result.received, result.updated) == (1, 1)
    assert vedette.intel.lookup("192.0.2.153").status == "unknown"


def test_each_warning_is_given_once_with_the_files_total(run):
    def warnings(*parts):
        rows = "ip,last_seen\n" + GAP.join(parts)
        done = run("import", "-", "--format", "csv", "--tlp", "green", stdin=rows.encode())
        return re.findall(r"stdin: (.*(?:too old|are marked|could not be read))", done.stdout)

    assert warnings(
        "192.0.2.144,2016-05-01\n192.0.2.145,one day\n",
        "192.0.2.146,2016-05-01\n192.0.2.147,2016-05-01\n192.0.2.148,some day\n",
    ) == [
        "3 of the values are too old",
        "2 of the values are marked",
        'Dates such as "one day" could not be read',
    ]
    assert warnings("192.0.2.149,\n", "192.0.2.149,\n192.0.2.150,\n") == [
        "2 of the values are marked"
    ]
    old = "192.0.2.151,2016-05-01\n"
    assert warnings(old, f"{old}192.0.2.152,\n")[0] == "1 of the values are too old"


def test_standard_input_is_a_new_import_each_time_unless_it_is_named(run):
    def send(*flags):
        return imported(run("import", "-", *flags, stdin=b"192.0.2.133"))

    assert send() != send()
    assert send("--name", "nightly") == send("--name", "nightly")
    assert send("--dry-run") == []
    assert run("import", "-", "--name", " ").returncode == 2


def test_a_value_that_recurs_much_later_counts_once(run):
    row = table(run("import", "-", stdin=f"192.0.2.134\n{GAP}192.0.2.134\n".encode()))["stdin"]

    assert [row[name] for name in ("Received", "New", "Updated", "Types")] == [
        "1",
        "1",
        "0",
        "1 ip",
    ]


def test_old_entries_are_listed_only_if_asked(run, vedette):
    rows = b"ip,last_seen\n192.0.2.135,2016-05-01\n"

    assert "stdin: 1 of the values are too old to list" in run("import", "-", stdin=rows).stdout
    assert not vedette.intel.lookup("192.0.2.135").listed
    assert "too old" not in run("import", "-", "--fresh", stdin=rows).stdout
    assert vedette.intel.lookup("192.0.2.135").listed


def test_the_order_of_dates_can_be_given(run, vedette):
    for address, order, month in (
        ("192.0.2.136", "day-first", 3),
        ("192.0.2.137", "month-first", 4),
    ):
        run("import", "-", "--dates", order, stdin=f"ip,last_seen\n{address},04/03/2020\n".encode())
        assert vedette.intel.lookup(address).last_seen.month == month


def test_a_marking_is_sent_and_shown(run):
    run("import", "-", "--tlp", "AMBER", stdin=b"192.0.2.138")

    shown = run("lookup", "192.0.2.138", "--explain").stdout

    assert "TLP:AMBER" in shown
    assert re.search(r"  amber +import ", shown)


def test_the_end_of_a_file_marks_and_dates_its_start(run, vedette):
    rows = f"ip,last_seen\n192.0.2.141,04/03/2020\n{GAP}192.0.2.142,25/03/2020\n# TLP:GREEN\n"

    run("import", "-", "--format", "csv", stdin=rows.encode())

    found = vedette.intel.lookup("192.0.2.141")
    assert (found.last_seen.month, found.tlp) == (3, "green")


def test_a_file_of_only_context_or_withdrawals_is_no_failure(run):
    def event(age, **fields):
        at = int((datetime.now(UTC) - timedelta(hours=age)).timestamp())
        attribute = {"uuid": "5d0b7c3e-0000-4000-8000-000000000139", "timestamp": str(at)}
        attribute |= {"type": "ip-dst", "value": "192.0.2.139"} | fields
        return json.dumps({"Event": {"info": "Context", "Attribute": [attribute]}}).encode()

    noted = run("import", "-", stdin=event(2, to_ids=False))
    withdrawn = run("import", "-", stdin=event(1, to_ids=True, deleted=True))

    assert (noted.returncode, withdrawn.returncode) == (0, 0)
    assert "stdin: 1 noted" in noted.stdout
    assert "stdin: 1 withdrawn" in withdrawn.stdout


def test_a_retraction_is_narrowed_to_a_source(run, vedette):
    for source in ("kept", "mistaken"):
        run("import", "-", "--source", source, stdin=b"192.0.2.140")

    done = run("retract", "192.0.2.140", "--source", "mistaken", "--reason", "The wrong file")

    assert counts(done)["Delisted"] == 0
    evidence = vedette.intel.lookup("192.0.2.140", explain=True).explanation.evidence
    assert [each.source for each in evidence] == ["kept"]
    run("retract", "--source", "mistaken", "--purge", "--reason", "The wrong file")
    assert vedette.intel.lookup("192.0.2.140").sources == ["kept"]
    assert run("retract", "192.0.2.140", "--source", "", "--reason", "Unset").returncode == 2
