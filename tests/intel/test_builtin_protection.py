import hashlib
from ipaddress import collapse_addresses, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vedette_domain.protected import builtin
from vedette_domain.protected.builtin import PARTS, Builtin
from vedette_schema.indicators import identify
from vedette_schema.ranges import RangeSet

ONE_OF_EACH = {
    "special": "10.1.2.3",
    "resolvers": "8.8.8.8",
    "cloudflare": "104.16.0.1",
    "fastly": "151.101.0.1",
    "googlebot": "66.249.66.1",
    "empty-hashes": hashlib.sha256(b"").hexdigest(),
    "public-suffixes": "co.uk",
    "top-sites": "wikipedia.org",
}


@pytest.fixture(scope="module")
def everything():
    return Builtin(PARTS)


def reason(protection, text):
    indicator = identify(text)
    return protection.reason(indicator.type, indicator.value)


@pytest.mark.parametrize("part", PARTS)
def test_each_part_protects_its_own_values_and_no_others(part):
    protection = Builtin([part])
    assert [name for name, text in ONE_OF_EACH.items() if reason(protection, text)] == [part]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("192.168.1.0/24", "private address space"),
        ("::1", "loopback address space"),
        ("224.0.0.1", "multicast address space"),
        ("2606:4700:4700::1111", "Cloudflare's public DNS resolver"),
        ("2606:4700::1", "Cloudflare's network"),
        (hashlib.md5(b"\n").hexdigest(), "newline"),
        (hashlib.sha512(b"\r\n").hexdigest(), "newline"),
        ("github.io", "a public suffix"),
        ("\u516c\u53f8.cn", "a public suffix"),
        ("www.wikipedia.org", "top 10,000"),
        ("https://github.com", "top 10,000"),
        ("http://www.github.com/", "top 10,000"),
    ],
)
def test_a_protected_value_says_why(everything, text, expected):
    assert expected in reason(everything, text)


@pytest.mark.parametrize(
    "text",
    [
        "203.0.113.5",
        "2001:db8::1",
        "example.com",
        "www.example.net",
        "https://example.org/",
        "evil.example",
        "8.8.8.0/24",
        "172.0.0.0/8",
        "evil.github.io",
        "evil.wikipedia.org",
        "https://github.com/evil/bot.sh",
        "https://github.com/?next=evil",
        "https://github.com:8443/",
        "https://github.com@evil.example/",
        "evil@gmail.com",
        "CVE-2021-44228",
    ],
)
def test_examples_and_places_where_attackers_live_are_not_protected(everything, text):
    assert reason(everything, text) is None


def test_ranges_and_domains_agree_with_reason(everything):
    assert all(everything.reason("ip", text) for text, _ in everything.ranges)
    assert everything.domains["www.github.com"] == reason(everything, "github.com")


def test_the_fingerprint_follows_the_parts_but_not_their_order(everything):
    assert Builtin(PARTS[::-1]).fingerprint == everything.fingerprint
    assert Builtin(PARTS[1:]).fingerprint != everything.fingerprint


def test_the_fingerprint_follows_the_data(monkeypatch):
    before = Builtin(["fastly"]).fingerprint
    monkeypatch.setattr(builtin, "_warning_list", lambda name: ["198.51.100.0/24"])
    assert Builtin(["fastly"]).fingerprint != before


def test_the_narrowest_range_around_a_value_gives_the_label():
    ranges = RangeSet([("10.1.0.0/16", "inner"), ("10.0.0.0/8", "outer"), ("10.1.0.1", "host")])
    values = ["10.1.0.1", "10.1.0.2", "10.1.0.0/24", "10.2.0.0", "10.0.0.0/15", "11.0.0.0"]
    labels = ["host", "inner", "inner", "outer", "outer", None]
    assert [ranges.covering(value) for value in values] == labels


def test_adjoining_ranges_cover_a_range_together():
    ranges = RangeSet([("198.51.100.128/25", "high"), ("198.51.100.0/25", "low")])
    assert ranges.covering("198.51.100.0/24") == "low"
    assert ranges.cut("198.51.100.0/24") == []


def test_the_two_families_never_cover_each_other():
    assert RangeSet([("::/0", "all")]).cut("203.0.113.0/24") == ["203.0.113.0/24"]
    assert RangeSet([("0.0.0.0/0", "all")]).covering("::1") is None


@pytest.mark.parametrize("block", ["0.0.0.0/26", "255.255.255.192/26", "::/122", "2001:db8::/122"])
@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(data=st.data())
def test_cutting_leaves_the_fewest_pieces_that_hold_every_other_address(block, data):
    networks = st.builds(
        lambda address, bits: ip_network(address).supernet(bits),
        st.sampled_from(list(ip_network(block))),
        st.integers(0, 5),
    )
    target, holes = data.draw(networks), data.draw(st.lists(networks, max_size=8))
    ranges = RangeSet((str(hole), "hole") for hole in holes)

    left = [address for address in target if not any(address in hole for hole in holes)]
    assert [ip_network(piece) for piece in ranges.cut(str(target))] == [*collapse_addresses(left)]
    assert (ranges.covering(str(target)) is None) == bool(left)


def test_a_piece_of_one_address_has_no_prefix():
    ranges = RangeSet([("198.51.100.1", "ours")])
    assert ranges.cut("198.51.100.0/30") == ["198.51.100.0", "198.51.100.2/31"]
