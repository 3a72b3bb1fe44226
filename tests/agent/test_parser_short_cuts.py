"""What makes reading quick must not change what is read."""

from itertools import product

import pytest

from tests.agent.log_lines import ATTACKER, BROWSER, LIBRARY, Request, replayed, web_log
from vedette_agent.parsers.library import BUILTIN, Library
from vedette_agent.parsers.patterns import Pattern, PatternSet
from vedette_agent.parsers.usual_request import UsualRequest

_PARTS = (
    [ATTACKER, "2001:db8::5", f"example.com {ATTACKER}", "-"],
    ["-", "alice"],
    ["GET / HTTP/1.1", "POST /é%2e?a=b+c HTTP/2.0", "GET /a b HTTP/1.1", r"GET /\x22 HTTP/1.1"],
    ['"-" "-"', '"" ""', f'"https://example.com/?a - b" "{BROWSER}"', r'"-" "a\" \"b"'],
    ["", ' "-"', ' "198.51.100.1, ::1"', ' "-" "cross-site"', ' 2 "site@file" "-" 0ms'],
)


def test_the_short_cut_reads_a_request_as_the_first_format_that_takes_it_would():
    usual, *formats = (each for each in LIBRARY.parsers if each.has_format)
    assert isinstance(usual, UsualRequest)
    taken = 0
    for address, user, request, headers, rest in product(*_PARTS):
        line = f'{address} - {user} [07/Mar/2026:13:06:56 +0000] "{request}" 200 9 {headers}{rest}'
        if fields := usual.parse(line):
            taken += 1
            first = next(each for each in formats if each.parse(line))
            assert (first.name, first.parse(line)) == (usual.name, fields)
    assert taken == 2 * 2 * 3 * 3


def test_the_short_cut_does_not_pass_over_an_administrators_own_web_access(tmp_path):
    builtin = (BUILTIN / "web-access.toml").read_text()
    own = builtin.replace('user = "', 'event = "web_attack"\nuser = "')
    detection = '[[detection]]\nevent = "web_attack"\nwhen.status = "200"\n'
    (tmp_path / "web-access.toml").write_text(own + detection)
    log = web_log("combined", [Request("/")])

    assert list(replayed(log, library=Library(tmp_path)).events) == [ATTACKER]
    assert not replayed(log).events


@pytest.mark.parametrize("filling", [0, 150], ids=["few", "too many for one set"])
def test_patterns_that_are_tried_together_match_as_each_does_alone(filling):
    sources = ["b", "^a", "(?i)A.C", "^$", *(rf"x{n}\w{{900}}" for n in range(filling))]
    patterns = [Pattern(each, {}) for each in sources]
    anywhere, whole = PatternSet(patterns, whole=False), PatternSet(patterns, whole=True)

    texts = ("abc", "", "é\n", "b")
    assert [sorted(anywhere.matching(each)) for each in texts] == [[0, 1, 2], [3], [], [0]]
    assert [sorted(whole.matching(each)) for each in texts] == [[2], [3], [], [0]]
