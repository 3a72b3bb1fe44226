import time

import pytest

from vedette_intel.intake.imports.entry import Entry, NotReadable
from vedette_intel.intake.imports.files import formats
from vedette_intel.intake.imports.readers import dispatch

HASH = "0123456789abcdef" * 2


def read(content, given=None):
    """The format, the values and the numbers of the skipped lines."""
    format, items = dispatch.read(lambda: iter(content.split("\n")), given)
    items = list(items)
    values = [item.indicator.value for item in items if isinstance(item, Entry)]
    return format, values, [item.line for item in items if not isinstance(item, Entry)]


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ("", "list"),
        ("[2001:db8::1]:443", "list"),
        ("Blocked in March\n192.0.2.1\n192.0.2.2", "list"),
        ("[Adblock Plus 2.0]\n! Title", "adblock"),
        ('{"ip": "192.0.2.1"}', "json"),
        ('[\n{"ip": "192.0.2.1"},\n{"ip": "192.0.2.2"}\n]', "json"),
        ('{"ip": "192.0.2.1"}\n{"ip": "192.0.2.2"}', "jsonl"),
        ("ip,port\n192.0.2.1,80", "csv"),
        ("Our post is at\nhttps://example.com/post\n192.0.2.1\n192.0.2.2", "text"),
        ("[Our post](https://example.com) has more", "text"),
        ("192.0.2.1\n192.0.2.2\nReferences:\nhttps://example.com/post", "text"),
    ],
)
def test_the_first_lines_tell_the_format(content, format):
    assert formats.detect(content.split("\n")) == format


@pytest.mark.parametrize("given", [None, "list"])
def test_a_web_page_is_refused_whatever_format_is_given(given):
    with pytest.raises(NotReadable, match="HTML"):
        read("\n<!-- proxy -->\n<!DOCTYPE html>\n192.0.2.1", given)


def test_a_list_gives_its_first_column_but_no_file_name_or_start_of_a_range():
    content = f"{HASH}  a.zip\nloader.exe\n192.0.2.8 - 192.0.2.9\n192.0.2.2 - scanner\nb.zip # x"
    assert read(content, "list") == ("list", [HASH, "192.0.2.8/31", "192.0.2.2"], [2, 5])


def test_a_hosts_file_gives_only_the_names_that_it_blocks():
    content = """127.0.0.1 localhost localhost.localdomain
255.255.255.255 broadcasthost
::1 ip6-localhost
0.0.0.0 0.0.0.0
0.0.0.0 a.example B.example # c.example
192.0.2.1 intranet.example"""
    assert read(content) == ("hosts", ["a.example", "b.example"], [6])


def test_an_adblock_list_gives_only_hosts_that_are_blocked_whole():
    content = """! Title
||a.example^
||b.example^$all
@@||c.example^
||d.example^$badfilter
||e.example/ads^
f.example##.banner"""
    assert read(content) == ("adblock", ["a.example", "b.example"], [4, 5, 6, 7])


def test_a_zone_gives_its_triggers_without_the_zones_name():
    content = """$TTL 300
$ORIGIN rpz.example.
@ IN SOA ns.example. admin.example. (
1 3600 600
86400 60 )
  NS ns.example.
a.example CNAME .
*.b.example.rpz.example. 60 IN CNAME *.
c.example CNAME rpz-passthru.
24.0.2.0.192.rpz-ip CNAME rpz-drop.
48.zz.db8.2001.rpz-ip CNAME .
32.1.2.0.192.rpz-client-ip CNAME ."""
    blocked = ["a.example", "b.example", "192.0.2.0/24", "2001:db8::/48"]
    assert read(content) == ("rpz", blocked, [9, 12])


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("It calls evil[.]com (192.0.2[.]1), then good.com.", ["evil.com", "192.0.2.1"]),
        ("It calls evil [.] com.", ["evil.com"]),
        ("See `hxxps://evil[.]com/a,b`.", ["https://evil.com/a,b"]),
        ("C2:evil[.]com:443", ["evil.com"]),
        (f"| MD5:{HASH} | a.zip | Win32/Agent.BR |", [HASH]),
        ("- evil.com\n1. 192.0.2.1\nCVE-2024-1234", ["evil.com", "192.0.2.1", "CVE-2024-1234"]),
        ("Payload URLs:\nhttp://evil.com/a", ["http://evil.com/a"]),
    ],
)
def test_prose_gives_hashes_defanged_values_and_values_that_stand_alone(content, values):
    assert read(content, "text")[1] == values


@pytest.mark.parametrize(
    "content",
    [
        "a.zip\nb.sh\nc.exe\nd[.]exe\nTrojan.Agent.BR\ncom.example.shop",
        "It needs version 1.2.3.4 or later.",
        "Affected versions:\n1.2.3.4",
        "# Indicators\nOur own post is to be found at\nhttps://example.com/post",
        f"A scan: https://example.com/file/{HASH}",
        f"Serial number: {HASH}",
        "research@example.com\nwww.example.com",
        "Legitimate domains:\n- example[.]com",
    ],
)
def test_prose_gives_nothing_that_only_looks_like_an_indicator(content):
    assert read(content, "text")[1] == []


@pytest.mark.parametrize("given", [None, "list", "hosts", "adblock", "rpz", "text"])
@pytest.mark.parametrize("unit", [" ", "a", "[.]", "a ", "(", "<!-- -->", "1 "])
def test_a_long_repetitive_line_is_read_quickly(given, unit):
    started = time.process_time()
    read(f"x{unit * (100_000 // len(unit))}x", given)
    assert time.process_time() - started < 2
