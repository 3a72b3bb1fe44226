"""A session's events as one trap report that fits in a request."""

from collections.abc import Iterable

from vedette_client.cowrie.events import Event
from vedette_schema import wire
from vedette_schema.intel import TrapReport
from vedette_schema.wire import Timestamp

MAX_PAYLOADS = 100
# Each action has its own share of the 1 MiB, so a flood of logins cannot push out a download.
MAX_BYTES = {
    "command_executed": 512 * 1024,
    "login_attempt": 192 * 1024,
    "file_download": 128 * 1024,
    "file_upload": 64 * 1024,
    "port_forward": 32 * 1024,
}


def build(events: Iterable[Event]) -> tuple[TrapReport, bool]:
    """The report of events that come oldest first, and whether any had to be left out."""
    report = TrapReport("cowrie", attacker_ip="", honeypot_type="ssh", interactions=[])
    room = dict(MAX_BYTES)
    for event in events:
        report.timestamp = report.timestamp or Timestamp.of(event.at)
        report.attacker_ip = report.attacker_ip or event.attacker
        if event.sensor.strip() and event.sensor.isprintable():
            report.trap_id = event.sensor
        if event.telnet:
            report.honeypot_type = "custom"
        if not (interaction := event.interaction):
            continue
        payload = interaction.data.get("sha256")
        if payload and len(report.payloads) < MAX_PAYLOADS and payload not in report.payloads:
            report.payloads.append(payload)
        room[interaction.action] -= len(wire.encode([interaction, event.credential]))
        if room[interaction.action] >= 0:
            report.interactions.append(interaction)
            if event.credential and event.credential not in report.credentials:
                report.credentials.append(event.credential)
    return report, min(room.values()) < 0
