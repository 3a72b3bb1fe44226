import pytest

from tests.client.cowrie_logs import line, visit
from vedette_client.cowrie import events, reports
from vedette_schema import wire
from vedette_schema.intel import TriedCredential

HASH = "ab" * 32
URL = "http://files.example.com/a.sh"


def report_of(*lines):
    return reports.build(filter(None, map(events.parse, lines)))[0]


def actions(report):
    return [(interaction.action, interaction.data) for interaction in report.interactions]


def test_a_session_becomes_a_report_with_the_password_only_in_its_credentials():
    report = report_of(*visit("s1"))

    assert (report.trap_id, report.attacker_ip) == ("trap-1", "192.0.2.10")
    assert report.credentials == [TriedCredential("root", "toor")]
    assert actions(report) == [
        ("login_attempt", {"username": "root", "success": True}),
        ("command_executed", {"command": "echo s1"}),
    ]


@pytest.mark.parametrize(
    ("kind", "fields", "data"),
    [
        ("session.file_download", {"url": URL}, {"url": URL, "sha256": HASH}),
        ("session.file_download", {"destfile": "/tmp/a"}, {"sha256": HASH}),
        ("session.file_download", {"url": "/tmp/a"}, {"sha256": HASH}),
        ("session.file_download.failed", {"url": URL, "shasum": None}, {"url": URL}),
        ("session.file_upload", {"filename": "a"}, {"filename": "a", "sha256": HASH}),
        ("session.file_download", {"url": "/dev/null"}, {}),
        ("session.file_download", {"destfile": "/dev/null"}, {}),
        ("log.closed", {}, {}),
    ],
)
def test_only_files_that_the_attacker_left_are_payloads(kind, fields, data):
    report = report_of(line(kind, **{"shasum": HASH} | fields))

    assert [found for _, found in actions(report)] == ([data] if data else [])
    assert report.payloads == ([HASH] if "sha256" in data else [])


@pytest.mark.parametrize("fields", [{"protocol": "telnet"}, {"system": "CowrieTelnetTransport,1"}])
def test_telnet_is_a_custom_honeypot(fields):
    assert report_of(line("session.connect", **fields)).honeypot_type == "custom"


def test_a_forwarding_request_cannot_name_the_attacker():
    forward = line("direct-tcpip.request", src_ip="192.0.2.99", dst_ip="example.com", dst_port=25)

    report = report_of(forward, line("session.closed"))

    assert report.attacker_ip == "192.0.2.10"
    assert actions(report) == [("port_forward", {"host": "example.com", "port": 25})]


def test_a_huge_session_fits_in_a_request_and_keeps_its_last_download():
    flood = [line("command.input", input="\x01" * 50_000)] * 20
    flood += [line("login.failed", username="a", password=f"{n:0255}") for n in range(1000)]
    flood += [
        line("session.file_upload", filename="a" * 999, shasum=f"{n:064}") for n in range(200)
    ]

    report, cut = reports.build(map(events.parse, [*flood, line("session.file_download", url=URL)]))

    assert cut
    assert len(wire.encode(report)) < 1024 * 1024
    assert len(report.payloads) == 100
    assert actions(report)[-1] == ("file_download", {"url": URL})
