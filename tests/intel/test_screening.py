"""Logs and reference data are full of addresses, and are no lists of indicators."""

import json

import pytest

from tests.support.reading import IP, OTHER_IP, entries
from vedette_intel.intake.imports.entry import NotReadable

ACCESS = f'{IP} - - [04/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 512 "-" "Browser (a, b)"'
SSHD = f"Mar  4 10:00:00 web1 sshd[7]: Accepted publickey for ann from {IP} port 41000 ssh2"
REQUEST = {"remote_addr": IP, "ip": IP, "request": "GET / HTTP/1.1", "status": 200}
RANGE = "203.0.113.0/24"


def thrice(line):
    return "\n".join([line if isinstance(line, str) else json.dumps(line)] * 3)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (ACCESS, "access log"),
        (thrice(f"www.example:443 {ACCESS}"), "access log"),
        (thrice(f'{IP} 2026-03-04T10:00:00Z "GET / HTTP/2.0" 200'), "access log"),
        ("#Version: 1.0\n" + thrice(f"2026-03-04 10:00:00 {IP} GET / - 443"), "access log"),
        (thrice(f"1772618400.123     12 {IP} TCP_MISS/200 512 GET /"), "access log"),
        (thrice(f"[Wed Mar 04 10:00:00.12 2026] [core:error] [client {IP}:4] No"), "error log"),
        (thrice(f"2026/03/04 10:00:00 [error] 7#7: *1 open() failed, client: {IP}"), "error log"),
        (thrice(SSHD), "system log"),
        (thrice(f"2026-03-04T10:00:00+00:00 mx postfix/smtpd[7]: connect from {IP}"), "system log"),
        (thrice(f"2026-03-04 10:00:00 1rAbCd-000123-4X <= a@b.example H=[{IP}]"), "server's log"),
        (thrice(f"2026-03-04 10:00:00,123 INFO signed in from {IP}"), "server's log"),
        (thrice(REQUEST), "access log"),
        ([REQUEST] * 3, "access log"),
        ({"result": {"records": [REQUEST] * 3}}, "access log"),
        ("ip,method,path,status\n" + thrice(f"{IP},GET,/,200"), "access log"),
        (thrice({"level": "info", "msg": "signed in", "ip": IP}), "server's log"),
        (thrice({"@timestamp": "2026-03-04", "ecs": {}, "client": {"ip": IP}}), "server's log"),
        (thrice({"eventid": "cowrie.login.failed", "session": "a", "src_ip": IP}), "vedette trap"),
        ([{RANGE: {"country": {"iso_code": "GB"}, "continent": {"code": "EU"}}}], "geolocation"),
        ({RANGE: {"autonomous_system_number": 64500}}, "geolocation"),
        (thrice({"network": RANGE, "asn": "AS64500", "as_name": "Example"}), "geolocation"),
        (f"network,geoname_id,is_anonymous_proxy\n{RANGE},2635167,0", "geolocation"),
    ],
)
def test_a_log_or_a_database_of_networks_is_refused_as_what_it_is(content, kind):
    with pytest.raises(NotReadable, match=kind):
        entries(content)


@pytest.mark.parametrize(
    ("content", "value"),
    [
        (f"{OTHER_IP}\n{thrice(ACCESS)}", OTHER_IP),
        (f"We saw these requests:\n{thrice(ACCESS)}\nThey fetch bad[.]example.", "bad.example"),
        (f"We saw these sign-ins:\n{thrice(SSHD)}\n- {OTHER_IP}", OTHER_IP),
        (thrice(f"{OTHER_IP} # {ACCESS}"), OTHER_IP),
        (thrice(REQUEST | {"confidence": 90}), IP),
        ({"status": "ok", "request": {"page": 1}, "data": [IP]}, IP),
        (f"ip,method,status\n{IP},honeypot,online", IP),
        (f"ip,level,message\n{IP},high,Scans for routers", IP),
        (f"ip,country,asn\n{IP},GB,64500", IP),
        (f"cidr,country,reason\n{RANGE},GB,hijacked", RANGE),
        (f"indicator,country\n{RANGE},GB", RANGE),
        ({RANGE: {"country": "GB", "category": "scanner"}}, RANGE),
        ({RANGE: {}}, RANGE),
    ],
)
def test_a_list_or_report_that_resembles_one_gives_its_own_indicator(content, value):
    assert {entry.indicator.value for entry in entries(content)} == {value}


def test_a_log_is_refused_whatever_format_is_asked_for(intel):
    refusal = intel.refused(400, "POST", "/api/import?format=list", thrice(ACCESS))
    assert refusal["code"] == "unreadable_file"
    assert "access log" in refusal["error"]
    assert "vedette-agent" in refusal["error"]
