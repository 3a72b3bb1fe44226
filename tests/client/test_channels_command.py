import json

import pytest
from click.testing import CliRunner
from standardwebhooks import Webhook

from tests.support.api import soon
from tests.support.receivers import receiving
from tests.support.samples import enrol
from tests.support.world import new_world
from vedette_client.cli import main


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("channels")
    with new_world(cluster, folder, "fleet", channel_private_ranges="127.0.0.1/32") as world:
        yield world


@pytest.fixture
def channels(world):
    env = {"VEDETTE_FLEET_URL": world.workers["fleet"][0].url, "VEDETTE_TOKEN": world.token}
    return lambda *arguments: CliRunner().invoke(main, ["channels", *arguments], env=env)


def test_a_channel_is_added_tested_read_and_removed(world, channels):
    with receiving() as receiver:
        made = json.loads(channels("add", "soc", receiver.url, "--json").stdout)
        assert channels("test", "soc").exit_code == 0
        (sent,) = receiver.got
        assert Webhook(made["secret"]).verify(sent.body, sent.headers)["type"] == "channel_test"

        agent = enrol(world.fleet, hostname="web-1")
        agent.api.post(f"{agent.path}/approvals", {"action": "isolate_host"})
        soon(lambda: world.fleet.get(f"/api/channels/{made['id']}/deliveries", status="delivered"))
        assert "web-1 asks for approval to isolate itself." in channels("deliveries", "soc").stdout

        receiver.status = 500
        failed = channels("test", "soc")
    assert failed.exit_code == 1
    assert "The receiver answered 500." in failed.stderr
    assert "The receiver answered 500." in channels().stdout
    assert json.loads(channels("--json").stdout)["failingSince"]
    assert channels("remove", "soc").exit_code == 0
    assert 'No channel is named "soc"' in channels("test", "soc").stderr


def test_an_address_needs_a_mail_server(channels):
    refused = channels("add", "mail", "soc@example.org")
    assert refused.exit_code == 1
    assert "VEDETTE_SMTP_HOST" in refused.stderr
