"""E-mail channels, against Postfix."""

import re
from typing import Literal

import msgspec
import pytest

from tests.support.api import soon
from tests.support.postfix import postfix
from tests.support.samples import enrol, fresh, fresh_ip, sign_up
from tests.support.world import new_world

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with postfix() as server:
        yield server


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory, server):
    settings = server.settings | {"portal_url": "https://soc.example"}
    folder = tmp_path_factory.mktemp("mail")
    with new_world(cluster, folder, "account", "fleet", **settings) as world:
        yield world


def add(fleet, *events, to=None):
    to = to or f"{fresh('soc')}@example.org".lower()
    form = {"name": fresh(), "type": "email", "url": to, "events": events}
    return to, f"/api/channels/{fleet.post('/api/channels', form)['id']}"


def test_a_mail_reads_as_a_sentence_and_a_hosts_text_stays_text(world, server):
    to, path = add(world.fleet, "approval_requested")
    agent = enrol(world.fleet, hostname="größe =?utf-8?q?=0ABcc:_soc-other@example.org?=")
    asked = {"action": "quarantine_file", "details": {"path": "/x\r\n.\r\nhttp://evil.example"}}
    agent.api.post(f"{agent.path}/approvals", asked)
    (mail,) = soon(lambda: server.inbox(to))
    assert mail["Subject"].startswith("[Vedette] größe = ?utf-8?q?=0ABcc:_soc-other@example.org?= ")
    assert (mail["To"], mail["Bcc"]) == (to, None)
    assert "with ESMTPS" in mail["Received"]
    text, link = mail.get_content().splitlines()[:2]
    assert r"to quarantine a file (path /x\r\n.\r\nhttp[:]//evil[.]example). Decide by" in text
    assert link == "https://soc.example/#/approvals?status=pending"
    world.fleet.delete(path)


def test_the_address_is_a_secret_even_when_the_server_quotes_it(world):
    _, path = add(world.fleet, to="hush@example.org")
    result = world.fleet.post(f"{path}/test")
    assert result["error"] == "The mail server refused the recipient with 550."
    (listed,) = [each for each in world.fleet.get("/api/channels") if each["id"] in path]
    assert (listed["kind"], listed["target"]) == ("email", "mailto:***@example.org")
    assert listed["error"] == result["error"]
    assert "hush" not in str(world.sql("fleet", "TABLE channels"))
    assert "hush" not in str(world.fleet.get("/api/audit-log"))
    msgspec.convert(listed["type"], Literal["webhook", "slack"])  # all that some clients can read


def test_only_an_organisation_that_the_operator_trusts_can_send_mail(world, server):
    user = sign_up(world)
    fleet, form = world.fleet.using(user.token), {"name": "n", "type": "email", "url": user.email}

    def trust(trusted):
        world.account.patch(f"/api/orgs/{user.org_id}", {"trusted": trusted})
        world.settle()

    assert "trusts" in fleet.refused(403, "POST", "/api/channels", form)["error"]
    trust(True)
    to, path = soon(lambda: add(fleet))
    trust(False)
    soon(lambda: fleet.refused(403, "POST", "/api/channels", form | {"name": fresh()}))
    assert "trusts" in fleet.post(f"{path}/test")["error"]
    assert server.inbox(to) == []


@pytest.mark.parametrize(
    "to",
    ["soc", "a@example.org, b@example.org", "a@example.org\nBcc: b@example.org", "=?a?=@b.org"],
)
def test_anything_but_one_address_is_refused(world, to):
    form = {"name": "n", "type": "email", "url": to}
    assert world.fleet.refused(400, "POST", "/api/channels", form)["error"].startswith("url:")


def test_a_test_says_what_is_wrong_with_tls_or_the_settings(world, server):
    to, path = add(world.fleet)
    implicit = {"smtp_security": "tls", "smtp_port": server.tls_port}
    for settings, cause in [
        ({"smtp_ca": ""}, "certificate is not trusted"),
        (implicit | {"smtp_ca": ""}, "certificate is not trusted"),
        ({"smtp_host": "localhost"}, "certificate is not trusted: Hostname mismatch"),
        ({"smtp_security": "tls"}, "TLS with the mail server failed"),
        ({"smtp_host": ""}, "VEDETTE_SMTP_HOST"),
    ]:
        result = world.start("fleet", **settings).post(f"{path}/test")
        world.workers["fleet"].pop().stop()
        assert not result["delivered"]
        assert cause in result["error"]
    assert server.inbox(to) == []
    assert world.start("fleet", **implicit).post(f"{path}/test")["delivered"]
    assert "This is a test" in soon(lambda: server.inbox(to))[0]["Subject"]
    assert [e["error"] for e in world.fleet.get("/api/channels") if e["id"] in path] == [None]


def test_a_storm_is_one_digest_across_a_restart_and_two_workers(world, server):
    to, path = add(world.fleet, "block_created")

    def block():
        return world.fleet.post("/api/blocks", {"value": fresh_ip(), "reason": "storm"})["value"]

    def count(status):
        return world.fleet.total(f"{path}/deliveries", status=status)

    first = block()
    soon(lambda: count("delivered") == 1)
    # However slow this machine is, the storm must end within the quiet.
    world.sql("fleet", "UPDATE channels SET quiet_until = quiet_until + interval '5 min'")
    storm = [block() for _ in range(30)]
    soon(lambda: count("pending") == 30)
    world.stop("fleet")
    world.clock.advance(minutes=6)
    world.start("fleet")
    world.start("fleet")
    soon(lambda: count("delivered") == 31 and len(server.inbox(to)) >= 2)
    single, digest = sorted(server.inbox(to), key=lambda mail: mail["Date"].datetime)
    assert single["Subject"].startswith(f"[Vedette] {first} was blocked on all hosts until")
    assert digest["Subject"] == "[Vedette] 30 events: block created (30)"
    assert re.findall(r"(\S+) was blocked", digest.get_content()) == storm
