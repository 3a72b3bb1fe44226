"""What a day's quota of stored bytes counts."""

import json

import pytest

from tests.support.samples import brute_force, enrol, fresh, fresh_ip, sign_up, threat, trap
from tests.support.world import new_world

QUOTA = 2000


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("quota"), stored_bytes_per_day=QUOTA) as world:
        world.begin_window(86_400)
        yield world


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/threats", {"threats": [threat()]}),
        ("/api/sightings", {"value": fresh_ip(), "source": "test"}),
        ("/api/sightings", {"type": "false-positive", "value": fresh_ip(), "source": "test"}),
        ("/api/trap-intel", trap("ls")),
        ("/events", {"events": [brute_force(fresh_ip())]}),
        ("/approvals", {"action": "isolate_host"}),
        ("/blocks", {"blocks": []}),
    ],
)
def test_a_retry_spends_nothing_and_is_answered_even_with_the_quota_spent(world, path, body):
    if path.startswith("/api"):
        sender = world.intel.using(sign_up(world).token)
    else:
        agent = enrol(world.fleet)
        sender, path = agent.api, agent.path + path

    def send(key):
        padded = json.dumps(body).ljust(QUOTA // 2)
        return sender.with_headers(idempotency_key=key).send("POST", path, padded)

    first, second = fresh(), fresh()
    for key in (first, first, first, second, first, second):
        answer = send(key)
        assert answer.is_success, answer.text
    assert send(fresh()).status_code == 429


def test_a_write_that_is_rolled_back_spends_nothing(world):
    agent = enrol(world.fleet)
    sender, path = agent.api.with_headers(idempotency_key="one"), f"{agent.path}/approvals"
    padded = json.dumps({"action": "isolate_host"}).ljust(QUOTA)
    world.sql("fleet", "ALTER TABLE approvals ADD CONSTRAINT broken CHECK (false) NOT VALID")
    sender.refused(500, "POST", path, padded)
    world.sql("fleet", "ALTER TABLE approvals DROP CONSTRAINT broken")
    sender.post(path, padded)
