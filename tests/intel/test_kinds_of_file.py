"""Other ways of writing what the files in `files/` hold, and their look-alikes."""

import pytest

from tests.support.reading import IP, OTHER_IP, entries, items
from vedette_intel.intake.imports.entry import NotReadable

MD5, OTHER_MD5 = "ab" * 16, "cd" * 16
BLOCK, FIRST, LAST = "203.0.113.0/24", "203.0.113.0", "203.0.113.255"
BAD, URL = "bad.example", "http://pages.isp.example/a"
PROSE = "We looked into it last week.\nThis is what we found there.\nIt is all a bit odd.\n"


def values(content):
    return [entry.indicator.value for entry in entries(content)]


@pytest.mark.parametrize(
    ("content", "blocks"),
    [
        (f"{FIRST} - {LAST}", [BLOCK]),
        (f"{FIRST}\u2013{LAST} # a hoster", [BLOCK]),
        (f"{FIRST} to {LAST}", [BLOCK]),
        (f"{FIRST} {LAST}", [BLOCK]),
        (f"{FIRST},{LAST}", [BLOCK]),
        (f"# Top attackers\n{FIRST}\t{LAST}\t24\t310\tHOSTER\tZZ\tabuse@isp.example", [BLOCK]),
        ("203.000.113.000 - 203.000.113.255 , 000 , A hoster", [BLOCK]),
        (f"isp.example Ltd:{FIRST}-{LAST}", [BLOCK]),
        (f"range,reason\n{FIRST}-{LAST},scans", [BLOCK]),
        (f"IP range\n{FIRST} - {LAST}", [BLOCK]),
        (f"First IP;Last IP;Reason\n{FIRST};203.0.113.2;scans", [f"{FIRST}/31", "203.0.113.2"]),
        ([{"start_ip": FIRST, "end_ip": LAST}], [BLOCK]),
        ([f"{FIRST}-{LAST}"], [BLOCK]),
        ("2001:db8::-2001:db8::ffff", ["2001:db8::/112"]),
        (f"{IP}-{IP}", [IP]),
        (f"{PROSE}It scans from 203.0.113[.]0 - 203.0.113[.]255.", [BLOCK]),
        (f"{PROSE}- {FIRST}-{LAST}", [BLOCK]),
        (f"{PROSE}Both: 203.0.100[.]9 - 203.0.113[.]7", ["203.0.100.9", IP]),
        (f"ip,start,end\n{IP},{FIRST},{LAST}", [IP]),
        (f"ip,start,end\n{IP},2026-03-04,2026-03-05", [IP]),
        (f"{LAST}-{FIRST}", []),
        ("0.0.0.0-255.255.255.255", []),
        (f"203.0.1.5 - 203.9.1.7\n{IP}-2001:db8::1", []),
        (f"{IP},{OTHER_IP}", []),
        (f"{FIRST},{LAST},ZZ\n198.51.100.0,198.51.100.255,ZZ", []),
    ],
)
def test_a_first_and_a_last_address_give_the_whole_range_or_nothing(content, blocks):
    assert values(content) == blocks


@pytest.mark.parametrize(
    "content", [f"start_ip,end_ip,country\n{FIRST},{LAST},ZZ", f"range,asn\n{FIRST}-{LAST},64500"]
)
def test_a_database_of_such_ranges_is_refused(content):
    with pytest.raises(NotReadable, match="geolocation"):
        entries(content)


@pytest.mark.parametrize(
    "content",
    [
        f"ip,verdict\n{IP},bad\n{OTHER_IP},Benign (scanner)",
        f"ip,comment\n{IP},Legitimate-looking sign-in page\n{OTHER_IP},Our CDN - do not block",
        f"ip,role\n{IP},Victim data goes here\n{OTHER_IP},Victim",
        f"ip,false_positive\n{IP},no\n{OTHER_IP},yes",
        f"{IP},C2,x\n{OTHER_IP},known good,x",
        [{"ip": IP, "malicious": True}, {"ip": OTHER_IP, "malicious": False}],
        f"{IP} # C2\n{OTHER_IP} # false positive",
        f"{IP} scanner\n{OTHER_IP} victim host",
        f"# Victims\n{OTHER_IP}\n\n# Attackers\n{IP}",
        f"# Report false positives to us\n# Whitelist applied\n{IP}",
        f"{IP}\n" * 400 + f"Affected hosts:\n{OTHER_IP}",
        f"{PROSE}## Victim IP addresses\n- 203.0.113[.]9\nC2: 203.0.113[.]7",
        f"{PROSE}Victims: 203.0.113[.]9, mail.victim[.]example\nServer: 203.0.113[.]7",
        f"{PROSE}C2: 203.0.113[.]7\nOur relays (do not block): both sites\n{OTHER_IP}",
        f"{PROSE}The victim at 203.0.113[.]9 called 203.0.113[.]7.",
        f"{PROSE}It calls 203.0.113[.]9 (legitimate) and 203.0.113[.]7 (C2).",
        f"{PROSE}It sends the victim's data to these servers:\n203.0.113[.]7",
    ],
    ids=lambda content: str(content)[-50:],
)
def test_what_is_called_harmless_or_a_victim_is_left_out(content):
    assert set(values(content)) == {IP}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("invoice.zip\nloader.exe\nbad.example", [BAD]),
        ("invoice.zip\nbad[.]example\nevil[.]zip", [BAD, "evil.zip"]),
        (f"{MD5}\ninvoice.zip\n{IP}", [MD5, IP]),
        ("setup.sh\nrun.py", []),
        ("bad.example\n# Dropped files\nsetup.sh\n# Domains\nevil.sh", [BAD, "evil.sh"]),
        (f"{PROSE}Attachments:\ninvoice[.]zip\nDomains:\nevil[.]zip", ["evil.zip"]),
        ("bad.example\nevil.zip\nevil.sh", [BAD, "evil.zip", "evil.sh"]),
        ("one.zip\ntwo.zip", ["one.zip", "two.zip"]),
        (
            "#fields\tindicator\tindicator_type\na.zip\tIntel::FILE_NAME\nb.zip\tIntel::DOMAIN",
            ["b.zip"],
        ),
    ],
)
def test_a_name_with_a_files_ending_is_a_domain_only_among_domains(content, expected):
    assert values(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        f"ip,domain,url\n{IP},isp.example,{URL}",
        f"url,host\n{URL},pages.isp[.]example",
        f"2026-03-04,pages.isp.example,{URL}",
        f"pages.isp.example {URL}",
        [{"hostname": "pages.isp.example", "url": URL}],
    ],
)
def test_a_url_is_taken_without_the_host_beside_it(content):
    assert values(content) == [URL]


@pytest.mark.parametrize(
    "content",
    [
        f"ja3,family\n{MD5},A",
        f"JA3 hash\n{MD5}",
        f"# A JA3 blocklist\n# Updated daily\n{MD5}\n{OTHER_MD5}",
        f"# SSL certificate blocklist\n# Listingdate,SHA1,Reason\n2026-03-04,{'ab' * 20},A",
        f"{PROSE}JA3S fingerprints:\n- {MD5}",
        [{"ja3_digest": MD5}],
    ],
)
def test_a_fingerprint_is_no_files_hash(content):
    assert values(content) == []
    assert "JA3" in items(content)[-1].cause


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"md5,ja3\n{MD5},{OTHER_MD5}", [MD5]),
        (f"# JA3\n{OTHER_MD5}\n# Samples\n{MD5}", [MD5]),
        (f"{PROSE}Its MD5 is {MD5}, JA3 hash: {OTHER_MD5}, thumbprint: {'ab' * 20}.", [MD5]),
        (f'{PROSE}hash = "{MD5}"\n$s1 = "{OTHER_MD5}"\n$s2 = {{ {OTHER_MD5} }}', [MD5]),
        (f"domain,url\n{BAD},https://scanner.example/{BAD}", [BAD]),
        (
            "address=/a.example/b.example/#\nlocal=/c.example/",
            ["a.example", "b.example", "c.example"],
        ),
        (f"server=/{BAD}/ # x\nserver=/corp.example/{IP}\naddress=/nas.example/{IP}", [BAD]),
        (f"server=/ok.example/#\nserver=/dns.example/127.0.0.1\naddress=/{BAD}/::", [BAD]),
        (
            f'server:\nlocal-zone: "{BAD}." always_nxdomain\nlocal-zone: "a.example" transparent',
            [BAD],
        ),
        (f'local-zone: "{BAD}" redirect\nlocal-data: "{BAD} A 0.0.0.0"', [BAD]),
        (f'local-data: "nas.example A {IP}"', []),
        (f"||{BAD}^$all,popup\n||a.example^$popup\n||b.example^$document,third-party", [BAD]),
        (f"{IP}|scanner\n{BAD}#phishing\n{OTHER_IP}\nok.example##.ad", [IP, BAD, OTHER_IP]),
        (f'```\n{{"ip": "{IP}"}}\n{{"domain": "{BAD}"}}\n```', [IP, BAD]),
        (f'```json\n{{"a": 1}}\n```\n{PROSE}It calls bad[.]example.', [BAD]),
        (f"IOC;Value\nC2 server;{IP}\nFile name;a.com\nBlog post;{URL}", [IP]),
        (f"Indicator,Data\nDomain,{BAD}\nIP,{IP}", [BAD, IP]),
        (f"```csv\nip,role\n{IP},C2\n{OTHER_IP},benign\n```", [IP]),
        (f"indicator,value\n{IP},90", [IP]),
        ("bad\\[.\\]example\nbad[ . ]example\nbad\\.example", [BAD] * 3),
        (
            "h**p://a\\.example/x\\.js\nhxxp[s]://a.example/",
            ["http://a.example/x.js", "https://a.example/"],
        ),
        ("http://bad.example\\.ok.example/", ["http://bad.example/.ok.example/"]),
        (
            f"{PROSE}It runs connect('bad[.]example',443)\u2026 or get(hxxp://pages.isp[.]example/a);x",
            [BAD, URL],
        ),
        (
            f"{PROSE}See bad[.]example's page, \u00ab203.0.113[.]7\u00bb\uff0cand /ok\\.example/.",
            [BAD, IP],
        ),
        (f"{PROSE}It gets bad[.]example/a[.]zip at once.", ["http://bad.example/a.zip"]),
    ],
)
def test_other_layouts_and_spellings_give_just_their_indicators(content, expected):
    assert values(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        f"{PROSE}The victim, bank[.]example, was reached from 203.0.113[.]7.",
        f"IP,Status\n{IP},active\n{OTHER_IP},FP",
        f"{IP}\n# Our assets\n{OTHER_IP}",
    ],
)
def test_other_words_for_the_innocent_are_heeded(content):
    assert values(content) == [IP]
