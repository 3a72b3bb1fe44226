import asyncio
from contextlib import asynccontextmanager

import nats
import pytest

from tests.support import backends
from vedette_local.topology import FOLLOWS

PATIENCE = 30


@pytest.fixture(scope="module")
def bus():
    with backends.nats() as bus:
        yield bus


@asynccontextmanager
async def connected(bus, service):
    refusals = asyncio.Queue()
    client = await nats.connect(
        bus.urls[service], inbox_prefix=f"_INBOX_{service}", error_cb=refusals.put
    )
    try:
        yield client, refusals
    finally:
        await client.close()


async def assert_refused(refusals, subject):
    refusal = str(await asyncio.wait_for(refusals.get(), PATIENCE)).lower()
    assert "permissions violation" in refusal
    assert subject.lower() in refusal


async def own_stream(client, service):
    return await client.jetstream(timeout=PATIENCE).add_stream(
        name=f"VEDETTE_{service.upper()}", subjects=[f"vedette.{service}.events"]
    )


@pytest.mark.parametrize(
    ("follower", "owner"),
    [(follower, owner) for follower in FOLLOWS for owner in FOLLOWS[follower]],
)
def test_a_follower_pulls_from_its_owner_and_asks_it(bus, follower, owner):
    async def answer(request):
        await request.respond(b"answer")

    async def scenario():
        async with connected(bus, owner) as (ours, _), connected(bus, follower) as (theirs, _):
            await ours.subscribe(f"vedette.{owner}.ask.*", queue=owner, cb=answer)
            await own_stream(ours, owner)
            await ours.jetstream(timeout=PATIENCE).publish(f"vedette.{owner}.events", b"event")

            pull = await theirs.jetstream(timeout=PATIENCE).pull_subscribe(
                f"vedette.{owner}.events", follower, stream=f"VEDETTE_{owner.upper()}"
            )
            [event] = await pull.fetch(timeout=PATIENCE)
            await event.ack_sync(timeout=PATIENCE)
            reply = await theirs.request(f"vedette.{owner}.ask.{follower}", timeout=PATIENCE)
            return event.data, reply.data

    assert asyncio.run(scenario()) == (b"event", b"answer")


@pytest.mark.parametrize(
    "subject",
    [
        "vedette.account.events",
        "vedette.account.ask.fleet",
        "_INBOX_fleet.reply",
        "$JS.API.STREAM.UPDATE.VEDETTE_ACCOUNT",
        "$JS.API.STREAM.PURGE.VEDETTE_ACCOUNT",
        "$JS.API.CONSUMER.MSG.NEXT.VEDETTE_ACCOUNT.fleet",
    ],
)
def test_intel_cannot_publish_as_another_service(bus, subject):
    async def scenario():
        async with connected(bus, "intel") as (intel, refusals):
            await intel.publish(subject, b"{}")
            await assert_refused(refusals, subject)

    asyncio.run(scenario())


@pytest.mark.parametrize("queue", ["", "account"])
@pytest.mark.parametrize("subject", ["vedette.account.ask.*", "_INBOX_fleet.>", "vedette.>"])
def test_intel_cannot_hear_what_account_is_asked(bus, subject, queue):
    async def scenario():
        async with connected(bus, "intel") as (intel, refusals):
            await intel.subscribe(subject, queue=queue)
            await assert_refused(refusals, subject)

    asyncio.run(scenario())


def test_a_restart_keeps_the_streams_unless_they_are_wiped(bus):
    async def stored_then_publish():
        async with connected(bus, "fleet") as (fleet, _):
            stream = await own_stream(fleet, "fleet")
            await fleet.jetstream(timeout=PATIENCE).publish("vedette.fleet.events", b"event")
            return stream.state.messages

    before = asyncio.run(stored_then_publish())
    bus.stop()
    bus.start()
    assert asyncio.run(stored_then_publish()) == before + 1
    bus.stop()
    bus.start(wipe=True)
    assert asyncio.run(stored_then_publish()) == 0
