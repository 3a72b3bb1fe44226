import ipaddress
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from vedette_schema.indicators import (
    MAX_BYTES,
    Indicator,
    IndicatorType,
    InvalidIndicator,
    canonical,
    host_of,
    identify,
    is_public,
    parents,
)

LINES = Path(__file__).with_name("indicators.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in LINES]
TYPES = get_args(IndicatorType)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

fragments = st.sampled_from(
    [
        *"./:@[]()%#?*'\"<>\\ -_0aZ\n\x00\ud800\u200b\u3002\u00df",
        *["[.]", "(dot)", "://", "::", "xn--", "%28", "/24", ":80", "..", "hxxp://", "tftp://"],
    ]
)


@st.composite
def damaged_cases(draw):
    text = draw(st.sampled_from(CASES))["input"]
    for fragment in draw(st.lists(fragments, max_size=3)):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + fragment + text[at + draw(st.integers(0, 2)) :]
    return text


texts = damaged_cases() | st.lists(fragments).map("".join) | st.text()


def readings(text):
    found = []
    with suppress(InvalidIndicator):
        found.append(identify(text))
    for type in TYPES:
        with suppress(InvalidIndicator):
            found.append(canonical(type, text))
    return found


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['type']}: {case['why']}")
def test_every_case_gives_its_result(case):
    if case["canonical"] is None:
        with pytest.raises(InvalidIndicator):
            canonical(case["type"], case["input"])
    else:
        found = canonical(case["type"], case["input"])
        assert (found.type, found.value) == (case["type"], case["canonical"])
        assert identify(case["input"]) == found


@seeded
@given(texts)
@example("http://evil.example/[[.]]")
@example("http://evil%28.%29example/")
@example("::203.0.113.5")
def test_a_canonical_value_is_one_printable_word_that_reads_as_itself(text):
    for found in readings(text):
        assert re.fullmatch("[!-~]+", found.value)
        assert canonical(found.type, found.value) == Indicator(found.type, found.value)
        assert identify(found.value) == Indicator(found.type, found.value)


@seeded
@given(texts)
@example("\ud800")
@example("::1\x00")
@example("a." * 1_000_000)
@example("1.2.3.4/" + "9" * 5000)
def test_nothing_but_invalid_indicator_is_raised(text):
    readings(text)
    host_of(text)
    is_public(text)
    with suppress(InvalidIndicator):
        parents(text)


@seeded
@given(st.lists(st.sampled_from(["0", "0", "1", "0DB8"]), min_size=8, max_size=8).map(":".join))
def test_ipv6_is_spelled_as_the_standard_library_spells_it(text):
    assert identify(text).value == str(ipaddress.ip_address(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("203.0.113.5:8443", Indicator("ip", "203.0.113.5", 8443)),
        ("[2001:db8::1]:443", Indicator("ip", "2001:db8::1", 443)),
        ("2001:db8::1:443", Indicator("ip", "2001:db8::1:443")),
        ("Evil.example:8080", Indicator("domain", "evil.example", 8080)),
        ("a_b.m\u00fcller.example", Indicator("domain", "a_b.xn--mller-kva.example")),
        ("203.0.113.5:81/bot.sh", Indicator("url", "http://203.0.113.5:81/bot.sh")),
        ("evil.example/24", Indicator("url", "http://evil.example/24")),
        ("evil.example/a@b.example", Indicator("url", "http://evil.example/a@b.example")),
        ("TFTP://Evil.Example/Bot", Indicator("url", "tftp://evil.example/Bot")),
        ("a (at) evil (dot) example", Indicator("email", "a@evil.example")),
    ],
)
def test_identify_works_out_the_type_and_port(text, expected):
    assert identify(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1.2.3",
        "1.2.3/24",
        "224.0.0.0/3",
        "2000::/15",
        "1.2.3.4/99",
        "1.2.3.0/255.255.255.0",
        "1.2.3.0/24 ; a comment",
        "1.2.3.4:65536",
        "/etc/passwd",
        "bin/sh",
        "md5:" + "a" * 64,
        "http://a.example/\nhttp://b.example/",
        "http://evil.example/" + "\u00fc" * (MAX_BYTES // 4),
    ],
    ids=lambda text: text[:30],
)
def test_near_misses_are_not_read_as_some_other_type(text):
    assert readings(text) == []


@pytest.mark.parametrize(
    ("type", "text", "message"),
    [
        ("ip", "1.2.3", '"1.2.3" is not an IP address'),
        ("ip", "evil.example", '"evil.example" is a domain, not an IP address'),
        ("ip", "224.0.0.0/3", '"224.0.0.0/3" is a range wider than /8'),
        ("url", "198.51.100.0/24", '"198.51.100.0/24" is an IP address, not a URL'),
        ("domain", "a\n\ud800", '"a\\n\\ud800" holds a line break'),
        ("hash", "a" * 9000, f'"{"a" * 80}..." is longer than 8192 bytes'),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_refusal_names_its_cause(type, text, message):
    with pytest.raises(InvalidIndicator, match=re.escape(message)):
        canonical(type, text)


def test_only_an_ip_with_a_prefix_is_a_range():
    assert identify("198.51.100.0/24").is_range
    assert not identify("198.51.100.1/32").is_range
    assert not identify("http://evil.example/24").is_range


def test_the_host_of_a_url_is_where_a_browser_would_go():
    assert host_of("http://bank.example@evil.example.:81/") == Indicator("domain", "evil.example")
    assert host_of("http://[2001:db8::1]:8080/x") == Indicator("ip", "2001:db8::1")
    assert host_of("http://[::ffff:cb00:7105]/") == Indicator("ip", "203.0.113.5")
    assert host_of("http://localhost/") is None


def test_parents_run_nearest_first_and_stop_at_two_labels():
    assert parents("a.b.evil.example") == ["b.evil.example", "evil.example"]
    assert parents("evil.example") == []


@pytest.mark.parametrize(
    "value", ["8.8.8.8", "192.0.2.1", "198.51.100.0/24", "203.0.113.5", "2001:db8::1", "3fff::1"]
)
def test_ordinary_and_documentation_addresses_are_public(value):
    assert is_public(value)


@pytest.mark.parametrize(
    "value",
    ["10.1.2.3", "100.64.0.1", "224.0.0.1", "172.0.0.0/8", "::1", "fd00::1", "::ffff:10.0.0.1", ""],
)
def test_whatever_touches_a_special_range_is_not_public(value):
    assert not is_public(value)
