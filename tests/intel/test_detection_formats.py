"""The lists for Zeek and Wazuh. tests/system/test_suricata.py gives Suricata its own."""

from ipaddress import ip_network

import pytest

from tests.support.samples import submit, threat
from tests.support.world import new_world

MD5, SHA256 = "ab" * 16, "cd" * 32
RANGES = ["45.10.4.0/22", "45.10.5.0/24", "45.20.0.128/30", "45.32.0.0/15", "45.40.0.0/24"]
SPARED = "45.40.0.77"
LISTED = {
    "ip": [*RANGES, "45.20.0.129", "2a0b:4340::5", "2a0b:4341::/48"],
    "domain": ["evil.example"],
    "hash": [MD5, SHA256],
    "url": [
        "ftp://a.example/file",
        "http://a.example/same",
        "https://user:word@a.example/same",
        r"http://a.example:8080/?q=\x41",
    ],
}


@pytest.fixture(scope="module")
def intel(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("detection"), "intel") as world:
        world.intel.post("/api/allowlist", {"value": SPARED, "reason": "ours"})
        submit(world.intel, *(threat(each, kind) for kind in LISTED for each in LISTED[kind]))
        yield world.intel


def zeek(intel, kind):
    fields, *lines = intel.blocklist(kind, format="zeek")
    assert fields == "#fields\tindicator\tindicator_type\tmeta.source"
    return sorted(tuple(line.removesuffix("\tVedette").split("\tIntel::")) for line in lines)


def wazuh(intel, kind):
    """Asked with comments, since Wazuh would take a header's lines for keys."""
    return sorted(intel.send("GET", f"/api/feeds/{kind}-blocklist", format="wazuh").text.split())


def test_zeek_gets_each_entry_under_its_type(intel):
    addresses = dict(zeek(intel, "ip"))
    assert addresses.keys() == set(intel.blocklist("ip"))
    assert addresses["45.20.0.129"] == addresses["2a0b:4340::5"] == "ADDR"
    assert addresses["45.10.4.0/22"] == addresses["2a0b:4341::/48"] == "SUBNET"
    assert zeek(intel, "domain") == [("evil.example", "DOMAIN")]
    assert zeek(intel, "hash") == [(MD5, "FILE_HASH"), (SHA256, "FILE_HASH")]


def test_zeek_gets_web_addresses_once_as_it_builds_them_from_a_request(intel):
    assert zeek(intel, "url") == [("a.example/same", "URL"), (r"a.example:8080/?q=\x5cx41", "URL")]


def test_wazuhs_keys_cover_exactly_the_listed_ipv4_addresses(intel):
    keys = wazuh(intel, "ip")
    assert [key for key in keys if not key.startswith("45.40.0.")] == [
        '"2a0b:4340::5":',
        *(f"45.10.{n}.:" for n in range(4, 8)),
        *(f"45.20.0.{n}:" for n in range(128, 132)),
        *("45.32.:", "45.33.:"),
    ]
    around_spared = {f"{each}:" for each in ip_network("45.40.0.0/24")} - {f"{SPARED}:"}
    assert [key for key in keys if key.startswith("45.40.0.")] == sorted(around_spared)


def test_wazuhs_keys_are_quoted_where_they_hold_a_colon(intel):
    assert wazuh(intel, "domain") == ["evil.example:"]
    assert wazuh(intel, "hash") == [f"{MD5}:", f"{SHA256}:"]
    assert wazuh(intel, "url") == sorted(f'"{url}":' for url in LISTED["url"])


def test_what_is_left_out_does_not_use_up_the_limit(intel):
    assert intel.blocklist("hash", format="suricata", limit=1) == [SHA256]
