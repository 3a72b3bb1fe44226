"""Tests of whether JetStream works. A server that has stopped working may still answer pings."""

from contextlib import suppress

import msgspec
from nats.js.client import JetStreamContext

from vedette_runtime.errors import Unavailable
from vedette_runtime.events.bus import events_subject, on_the_bus
from vedette_schema.events import Entry
from vedette_schema.wire import EPOCH, encode

# It is dated before every real entry, so any reader skips it.
PROBE = encode(Entry("probe", msgspec.Raw(b"{}"), seq=0, id="", prev="", at=EPOCH))


async def store_probe(jetstream: JetStreamContext, owner: str, name: str) -> None:
    """Raise unless the owner's stream stores a message. NATS drops repeats of one `name`."""
    with on_the_bus():
        headers = {"Nats-Msg-Id": f"probe-{name}"}
        await jetstream.publish(events_subject(owner), PROBE, headers=headers)


async def require_drained(consumer: JetStreamContext.PullSubscription) -> None:
    """For use after a fetch that brought nothing. Raise if there was something to bring."""
    with on_the_bus():
        waiting = (await consumer.consumer_info()).num_pending
    if waiting:
        raise Unavailable("NATS holds messages that it does not deliver")


async def fetch_probe(consumer: JetStreamContext.PullSubscription) -> None:
    """Raise unless the consumer delivers what it holds. The message is handed back."""
    with on_the_bus():
        before = await consumer.consumer_info()
        if not before.num_pending:
            return
        with suppress(TimeoutError):
            await (await consumer.fetch(1, timeout=2))[0].nak()
            return
        if (await consumer.consumer_info()).delivered != before.delivered:
            return  # a running worker took the message, so delivery works
    await require_drained(consumer)
