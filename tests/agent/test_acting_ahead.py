"""Which of the stream's blocks hold before their update."""

from unittest.mock import Mock

from tests.agent.updates import update
from vedette_agent.blocking.protection import Protection
from vedette_agent.link.membership import Link
from vedette_agent.policy import Plan
from vedette_agent.sync import Hints, Sync
from vedette_client.sse import StreamEvent
from vedette_schema.blocks import BlockCreated
from vedette_schema.versions import version
from vedette_schema.wire import Timestamp, encode

UPDATED = 1_800_000_000


def created(value, seconds):
    data = encode(BlockCreated("block", value, None)).decode()
    return StreamEvent(BlockCreated.NAME, data, str(round(seconds * 1000)))


def test_only_a_block_that_is_newer_than_an_update_since_connecting_holds_ahead(state):
    protection = Protection(state, set, [])
    protection.apply_plan(Plan("1", []))
    protection.apply_update(update(version(Timestamp.of(UPDATED - 86400)), full=True))
    sync = Sync(Mock(), protection, Mock(), Mock(), Mock(), Mock(), Hints())
    sync._policy_due = False
    fleet = Mock(**{"update.return_value": update(version(Timestamp.of(UPDATED)))})

    sync._act_ahead(StreamEvent("connected", "{}"))
    sync._act_ahead(created("203.0.113.1", UPDATED - 7200))
    assert protection.announced() == set()

    sync._fetch_update(Link(Mock(), fleet))
    sync._act_ahead(created("203.0.113.2", UPDATED - 3600))  # the replay is still going on
    sync._act_ahead(created("203.0.113.3", UPDATED + 0.001))
    assert protection.wanted().blocked == {"203.0.113.3"}
