import gzip
import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.client.tables import table
from tests.support.stack import VEDETTE
from vedette_schema.account import NewKey

MANY = 10_000
COMMENTS = "# nothing here\n" * MANY


def test_help_lists_the_verbs_of_every_package():
    shown = subprocess.check_output([VEDETTE, "--help"], text=True)

    assert {"import", "lookup", "up"} <= set(re.findall(r"^  (\w+)  ", shown, re.MULTILINE))


def test_an_import_is_stored_under_the_files_name_and_can_be_repeated(run, tmp_path, vedette):
    content = "# Büro\r\n198.51.100.1\t9\r\nverbs.example.com\r\n10.0.0.1\r\n".encode("utf-16")
    (tmp_path / "office.txt").write_bytes(gzip.compress(content))

    first, again = run("import", "office.txt"), run("import", "office.txt")

    assert (first.returncode, again.returncode) == (0, 0)
    assert table(first)["office.txt"] == {
        "File": "office.txt",
        "Format": "list",
        "Received": "3",
        "New": "3",
        "Updated": "0",
        "Protected": "1",
        "Skipped": "0",
        "Types": "2 ip, 1 domain",
    }
    assert table(again)["office.txt"]["Updated"] == "3"
    assert "office.txt: done (100%)" in first.stderr
    assert vedette.intel.lookup("198.51.100.1").source == "office.txt"


def test_standard_input_and_the_flags_reach_intel(run, vedette):
    flags = ["--source", "soc & co", "--category", "C2"]
    run("import", "-", *flags, "--severity", "critical", stdin=b"198.51.100.2")
    run("import", "-", *flags, "--severity", "low", "--confidence", "0.1", stdin=b"198.51.100.3")

    grave, slight = map(vedette.intel.lookup, ["198.51.100.2", "198.51.100.3"])

    assert (grave.source, grave.category) == ("soc & co", "c2")
    assert grave.reputation < slight.reputation


def test_problems_have_their_true_line_numbers(run, tmp_path):
    (tmp_path / "long.txt").write_text(f"{COMMENTS}1.2.3\n{COMMENTS}\n198.51.100.4\n999.1.1.1\n")

    done = run("import", "long.txt")

    assert done.returncode == 0
    row = table(done)["long.txt"]
    assert (row["New"], row["Skipped"]) == ("1", "2")
    numbers = re.findall(r"^long\.txt:(\d+): ", done.stdout, re.MULTILINE)
    assert numbers == [str(MANY + 1), str(2 * MANY + 4)]


def test_a_dry_run_shows_the_format_and_stores_nothing(run, vedette):
    flags = ["--dry-run", "--historic", "--campaign", "Dry"]
    done = run("import", "-", *flags, stdin=b"The loader calls dry-run[.]com at night.\n")

    assert (table(done)["stdin"]["Format"], table(done)["stdin"]["Types"]) == ("text", "1 domain")
    assert "nothing was stored" in done.stdout
    assert done.stdout.split()[-6:] == ["Type", "Listed", "Value", "domain", "yes", "dry-run.com"]
    assert vedette.intel.lookup("dry-run.com").status == "unknown"


def test_a_long_table_keeps_its_header_and_its_line_numbers(run):
    gap = "\n" * MANY
    rows = f"ip,note\n198.51.100.31,a\n{gap}198.51.100.32,b\n1.2.3,c\n"

    done = run("import", "-", "--format", "csv", stdin=rows.encode())

    assert (table(done)["stdin"]["Types"], table(done)["stdin"]["Skipped"]) == ("2 ip", "1")
    assert f"stdin:{MANY + 4}: " in done.stdout


def test_only_the_first_problems_are_shown(run):
    done = run("import", "-", stdin=b"198.51.100.5\n" + b"1.2.3\n" * 150)

    assert len(re.findall(r"stdin:\d", done.stdout)) == 10
    assert "stdin: 140 more skipped" in done.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no line holds an indicator"),
        (b"# only this\n", "no line holds an indicator"),
        (b"<!DOCTYPE html>\n<title>Not found</title>\n", "HTML page"),
        (b'{"items": []}', ""),
        (b"\x1f\x8bbroken", "gzip"),
    ],
)
def test_a_bad_file_fails_the_command_but_not_the_next_file(run, tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    (tmp_path / "good").write_text("198.51.100.6\n")

    done = run("import", "bad", "good")

    assert done.returncode == 1
    assert re.search(f"Error: bad: .*{cause}", done.stderr)
    assert table(done)["good"]["Received"] == "1"


def test_nothing_is_stored_of_a_file_whose_end_cannot_be_read(run, vedette):
    packed = gzip.compress(f"198.51.100.7\n{COMMENTS}{COMMENTS}".encode())

    done = run("import", "-", stdin=packed[:-4])

    assert done.returncode == 1
    assert "gzip" in done.stderr
    assert vedette.intel.lookup("198.51.100.7").status == "unknown"


def test_a_terminal_gets_a_bar_and_a_files_text_is_never_obeyed(run, tmp_path):
    (tmp_path / "[red]odd").write_text("198.51.100.8\n[/bold]\x1b[2J\u202e\n")
    screen, terminal = pty.openpty()

    done = run("import", "[red]odd", stderr=terminal, TERM="xterm")

    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert re.search(r"\[red]odd.*━.*100%", shown.decode())
    assert "[red]odd:2: " in done.stdout
    assert done.stdout.replace("\n", "").isprintable()


def test_a_key_with_too_small_a_role_is_told_so(run, vedette):
    key = vedette.account.create_key(NewKey("firewall", "feed")).key

    # Intel refuses while the body is still on its way.
    done = run("import", "-", stdin=b"198.51.100.9\n" * 2_000_000, VEDETTE_TOKEN=key)

    assert done.returncode == 1
    assert "VEDETTE_TOKEN" in done.stderr


def test_with_nothing_running_a_verb_says_how_to_start(run, tmp_path):
    done = run("lookup", "198.51.100.9", VEDETTE_DIR=str(tmp_path))

    assert done.returncode == 1
    assert "vedette up" in done.stderr


def test_lookup_answers_every_value_that_it_can(run):
    run("import", "-", "--category", "botnet", stdin=b"198.51.100.10")

    done = run("lookup", "198.51.100[.]10", "nonsense", "198.51.100.11")

    assert done.returncode == 1
    assert "nonsense" in done.stderr
    known, unknown = table(done).values()
    assert (known["Value"], known["Listed"], known["Category"]) == (
        "198.51.100.10",
        "yes",
        "botnet",
    )
    assert (unknown["Status"], unknown["Listed"]) == ("unknown", "no")


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("VEDETTE_TEST_DATA"), reason="needs VEDETTE_TEST_DATA")
def test_a_real_feed_is_stored_whole_and_served(run, vedette):
    feed = Path(os.environ["VEDETTE_TEST_DATA"], "feeds/ipsum.txt.gz").resolve()
    before = set(vedette.intel.blocklist())

    row = table(run("import", feed))[feed.name]

    assert (row["New"], row["Skipped"]) == ("120,430", "0")
    assert len(set(vedette.intel.blocklist()) - before) == 120_430 - int(row["Protected"])
