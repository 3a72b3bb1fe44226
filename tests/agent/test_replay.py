"""The command vedette-agent replay."""

import bz2
import gzip
import json
import lzma
import re

import pytest
from click.testing import CliRunner

from tests.agent.log_lines import ATTACKER, SHOP, shop_failure, ssh_failure, syslog
from tests.support.samples import real_data
from vedette_agent.cli import main
from vedette_agent.logs.replay import PROTECTED
from vedette_fleet.enforcement.blocklist.cuts import protected

TEXT = "".join(f"{ssh_failure(n, user='zoë')}\n" for n in range(5))


@pytest.fixture
def replay(tmp_path):
    def run(content, *options):
        (tmp_path / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
        words = ["replay", str(tmp_path / "log"), "--parsers", str(tmp_path), *options]
        return CliRunner().invoke(main, words, catch_exceptions=False)

    return run


def as_json(replay, content, *options):
    result = replay(content, "--json", *options)
    assert (result.exit_code, result.stderr) == (0, "")
    return json.loads(result.stdout)


def test_events_count_every_address_and_blocked_leaves_out_the_spared(replay):
    addresses = [ATTACKER, "2001:db8::5", "10.0.0.2", "127.0.0.1", "8.8.8.8", "198.51.100.7"]
    lines = [ssh_failure(n, address) for n in range(6) for address in addresses]
    lines += ["", syslog(9, "sshd[3]", "Accepted password for a from 192.0.2.9 port 1 ssh2")]
    assert as_json(replay, "\n".join(lines), "--never-block", "198.51.100.0/24") == {
        "lines": 38,
        "events": dict.fromkeys(addresses, 6),
        "blocked": ["2001:db8::5", ATTACKER],
    }


@pytest.mark.parametrize(
    ("count", "every", "blocked"),
    [(4, 1, []), (5, 14, [ATTACKER]), (14, 16, []), (15, 240, [ATTACKER]), (50, 300, [])],
)
def test_the_starter_thresholds_go_by_the_logs_own_times(replay, count, every, blocked):
    log = "\n".join(ssh_failure(n * every) for n in reversed(range(count)))
    assert as_json(replay, log)["blocked"] == blocked


SAVED = {
    "plain": TEXT.encode(),
    "no last line break": TEXT.strip().encode(),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "CR": TEXT.replace("\n", "\r").encode(),
    "padded": "".join(f"  {line} \t\n" for line in TEXT.splitlines()).encode(),
    "BOM": TEXT.encode("utf-8-sig"),
    "joined, each with a BOM": b"".join(e.encode("utf-8-sig") for e in TEXT.splitlines(True)),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": f"\ufeff{TEXT}".encode("utf-16-be"),
    "Latin-1": TEXT.encode("latin-1"),
    "truncated under its writer": b"\0" * 9000 + TEXT.encode(),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "UTF-16 in gzip": gzip.compress(TEXT.encode("utf-16"), mtime=0),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode(), preset=0),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_log_gives_the_same_however_it_was_saved(replay, way):
    expected = {"lines": 5, "events": {ATTACKER: 5}, "blocked": [ATTACKER]}
    assert as_json(replay, SAVED[way]) == expected


def test_an_empty_log_causes_nothing(replay):
    assert as_json(replay, "") == {"lines": 0, "events": {}, "blocked": []}


@pytest.mark.parametrize("way", ["gzip", "bzip2", "xz"])
def test_a_cut_archive_is_an_error(replay, way):
    result = replay(SAVED[way][:-20])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Compressed file ended" in result.stderr


def test_an_unknown_format_is_named_as_such_until_it_has_a_parser(replay, tmp_path):
    assert "No parser knows any line" in replay(shop_failure(0)).stderr
    (tmp_path / "shop.toml").write_text(SHOP)
    assert as_json(replay, shop_failure(0))["events"] == {ATTACKER: 1}


def test_the_report_says_who_is_blocked_and_why(replay):
    first, blocked, spared = replay(TEXT + ssh_failure(9, "10.0.0.2")).stdout.splitlines()
    assert first == "6 lines (syslog): 6 events from 2 addresses, of which 1 would be blocked."
    assert re.fullmatch(rf"{ATTACKER} +5 brute_force +BLOCKED at .*: 5 or more .* 1m", blocked)
    assert re.fullmatch(r"10.0.0.2 +1 brute_force +not blocked", spared)


def test_replay_spares_what_fleet_protects():
    assert PROTECTED.read_text().split() == sorted({each for each, _ in protected().ranges})


def test_a_real_sites_log_accuses_only_those_that_probe_for_admin_pages(replay):
    content = real_data("logs/apache-access.log.gz").read_bytes()
    probe = r'^(\S+) .*"GET \S*(?:wp-login|wp-admin|admin)\S* HTTP/1.\d" 404 \d+ "-"'
    probers = set(re.findall(probe, gzip.decompress(content).decode(), re.MULTILINE))
    found = as_json(replay, content)
    assert (found["lines"], set(found["events"])) == (5000, probers)
    assert set(found["blocked"]) <= probers


def test_a_real_hosts_log_blocks_guessers_and_nobody_who_signed_in(replay):
    content = real_data("honeypot/auth.log.gz").read_bytes()
    signed_in = set(
        re.findall(r"Accepted \S+ for \S+ from (\S+)", gzip.decompress(content).decode())
    )
    found = as_json(replay, content)
    assert signed_in & set(found["events"])
    assert not signed_in & set(found["blocked"])
    assert {each for each, n in found["events"].items() if n >= 15} - signed_in <= set(
        found["blocked"]
    )


@pytest.mark.parametrize("head", ["Mar {:2} 13:06:56", "2026-03-{:02}T13:06:56Z"])
def test_the_file_name_that_grep_adds_hides_no_time(replay, head):
    text = f" web sshd[7]: Failed password for root from {ATTACKER} port 22 ssh2\n"
    log = "".join(f"/var/log/auth.log.1:{head.format(day)}{text}" for day in range(1, 21))
    assert as_json(replay, log) == {"lines": 20, "events": {ATTACKER: 20}, "blocked": []}


def test_times_that_cannot_be_read_are_pointed_out(replay):
    line = f"Dez 10 13:06:56 web sshd[7]: Failed password for root from {ATTACKER} port 22 ssh2\n"
    assert "7 events have no time" in replay(line * 7).stderr
