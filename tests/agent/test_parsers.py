"""An administrator's own parsers."""

import re
from pathlib import Path

import pytest

from tests.agent.log_lines import (
    ATTACKER,
    SHOP,
    Request,
    replayed,
    shop_failure,
    ssh_failure,
    syslog,
    web_log,
)
from vedette_agent.parsers.library import Library

MANUAL = Path(__file__).parents[2] / "docs/guides/administrator/parsers.md"


@pytest.fixture
def load(tmp_path):
    def library(**files):
        for name, text in files.items():
            (tmp_path / f"{name}.toml").write_bytes(text.encode())
        return Library(tmp_path)

    return library


@pytest.mark.parametrize("text", [SHOP, "\ufeff" + SHOP.replace("\n", "\r\n")], ids=["LF", "BOM"])
def test_an_own_parser_blocks_by_its_logs_times(load, text):
    library = load(shop=text)
    fast = replayed([shop_failure(n) for n in range(5)], library=library)
    slow = replayed([shop_failure(n * 600) for n in range(5)], library=library)
    assert (fast.kind, list(fast.blocks), slow.blocks) == ("shop", [ATTACKER], {})
    assert fast.events == slow.events == {ATTACKER: {"brute_force": 5}}


def test_it_does_not_hide_the_other_programs_in_a_syslog_file(load):
    library = load(shop=SHOP.replace("[A-Z]+ ", "(?:WARN|mail shop:) "))
    own = syslog(0, "shop", f"wrong password for alice from {ATTACKER}")
    outcome = replayed([own, ssh_failure(1)], library=library)
    assert outcome.events == {ATTACKER: {"brute_force": 2}}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('service = "shop"', "service = shop", "line 2"),
        ('service = "shop"', "", "missing required field `service`"),
        ("pattern =", "patern =", "unknown field `patern`"),
        ("[[example]]", "[define]", "missing required field `example`"),
        ("(?P<user>.*)", "(?P<user>.*", "RE2 refuses the pattern"),
        ("(?P<user>.*)", r"(.)\1", "RE2 refuses the pattern"),
        ("{{address}}", "{{adress}}", "{{adress}} is not defined"),
        ("{{address}}", ".*", "example 1 gives no address"),
        ("WARN wrong", "WARN bad", "example 1 gives no event, but expects brute_force"),
        ('address = "203.0.113.5"', 'address = "203.0.113.6"', "but expects 203.0.113.6"),
        ('user = "alice"', 'user = "bob"', "gives the user 'alice', but expects 'bob'"),
        ("2026-03-07T13:06:56Z", "noon", "the time 'noon', which is in no known form"),
        ("pattern =", 'within = "soon"\npattern =', "'soon' is no duration"),
        ("pattern =", 'cancels = "x"\npattern =', "'x' names no detection"),
        ("[[example]]", '[[detection]]\nevent = "x"\n[[example]]', "detection 2 matches no"),
    ],
)
def test_a_bad_parser_is_left_out_with_the_cause(load, tmp_path, old, new, cause):
    library = load(bad=SHOP.replace(old, new), shop=SHOP)
    assert list(library.problems) == [tmp_path / "bad.toml"]
    assert cause in library.problems[tmp_path / "bad.toml"]
    assert [each.name for each in library.parsers if each.is_own] == ["shop"]


def test_a_pattern_that_would_stall_a_backtracking_engine_does_not(load):
    library = load(shop=SHOP.replace("(?P<user>.*)", "(?P<user>(?:[a-z]+)+)"))
    stalling = shop_failure(0).replace("alice", "a" * 5000 + "!")
    outcome = replayed([stalling, shop_failure(1)], library=library)
    assert outcome.events == {ATTACKER: {"brute_force": 1}}


def test_a_file_with_a_built_in_ones_name_replaces_it(load):
    library = load(sshd='service = "ssh"\nprogram = "sshd"\n[[example]]\nline = "x"')
    assert (library.problems, replayed([ssh_failure(0)], library=library).events) == ({}, {})


def test_the_manuals_parsers_load_and_its_exception_holds(load):
    blocks = re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    library = load(**{f"own{number}": text for number, text in enumerate(blocks)})
    assert (library.problems, sum(each.is_own for each in library.parsers)) == ({}, 4)
    log = web_log("combined", [Request("/reports/run?q=1%27%20or%201=1")] * 5)
    assert (list(replayed(log).blocks), replayed(log, library=library).events) == ([ATTACKER], {})


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("shop.conf", SHOP, "ends in .toml"),
        ("shop.toml", SHOP.replace("brute_force", "bruteforce"), "Did you mean 'brute_force'?"),
        ("shop.toml", SHOP.replace("{{address}}", "<HOST>"), "write {{address}}"),
    ],
    ids=["name", "event", "host"],
)
def test_a_habit_from_fail2ban_gets_advice(tmp_path, name, text, advice):
    (tmp_path / name).write_text(text)
    assert advice in Library(tmp_path).problems[tmp_path / name]
