"""A NATS that answers pings, and stores or delivers nothing."""

import re
from urllib.parse import urlsplit

import pytest
from structlog.testing import capture_logs

from tests.runtime.test_commands import run
from tests.support.api import soon
from tests.support.links import link_to
from vedette_runtime.telemetry import logs

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("subject", "work"),
    [
        (rb"vedette\.fleet\.events", "store events"),
        (rb"\$JS\.API\.CONSUMER\.MSG\.NEXT\.\S+", "deliver account's events"),
    ],
    ids=["stores nothing", "delivers nothing"],
)
def test_a_stall_shows_everywhere_with_nothing_to_send(make_world, monkeypatch, subject, work):
    monkeypatch.setattr(logs, "configure", lambda *_: None)
    world = make_world("account", with_bus=True)
    direct = urlsplit(url := world.bus.urls["fleet"])

    def lose(data):
        """Drop each message to the subject, whole."""
        while found := re.search(rb"H?PUB " + subject + rb" [^\r]*?(\d+)\r\n", data):
            data = data[: found.start()] + data[found.end() + int(found[1]) + 2 :]
        return data

    def shown():
        metrics = fleet.using("scrape").send("GET", "/metrics").text
        gauges = dict(re.findall(r"^vedette_bus_(\w+) (\d)", metrics, re.MULTILINE))
        return fleet.get("/ready")["bus"], gauges

    with link_to(direct.hostname, direct.port) as link:
        linked = url.replace(f"{direct.hostname}:{direct.port}", f"127.0.0.1:{link.port}")
        fleet = world.start("fleet", nats_url=linked, metrics_token="scrape")
        environment = world.environment("fleet", nats_url=linked)
        soon(lambda: fleet.get("/ready")["followers"][0]["current"])
        assert "bus: connected" in run("fleet", environment, "check")
        with capture_logs() as logged:
            whole, link.alter = link.alter, lose
            soon(lambda: shown() == ("stalled", {"connected": "0", "stalled": "1"}))
        assert [each["work"] for each in logged if "stalled" in each["event"]] == [work]
        assert f"stalled, and does not {work}" in run("fleet", environment, "check", status=1)

        link.alter = whole
        soon(lambda: shown() == ("connected", {"connected": "1", "stalled": "0"}))
        world.stop("fleet")
