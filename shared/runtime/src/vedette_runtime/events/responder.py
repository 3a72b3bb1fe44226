"""Answers followers that ask what they missed, and takes their notices."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg

from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Unavailable
from vedette_runtime.events import store
from vedette_runtime.events.bus import ask_subject
from vedette_schema.events import Answer, Encoded, Event, Question
from vedette_schema.wire import decode, encode

# One kind of state in a snapshot. Given the last key sent ("" at first), it returns an event
# that holds the next rows, with their last key, or None at the end.
Section = Callable[[Queries, str], Awaitable[tuple[Event, str] | None]]


class Responder:
    def __init__(self, service: str, db: Database) -> None:
        self.sections: list[Section] = []
        self.listeners: list[Callable[[Encoded], Awaitable[None]]] = []
        self._service = service
        self._db = db

    async def run(self, client: Client) -> None:
        await client.subscribe(ask_subject(self._service, "*"), self._service, self._reply)

    async def _reply(self, message: Msg) -> None:
        with suppress(Unavailable):  # the follower asks again
            answer = await self._answer(decode(message.data, Question))
            await message.respond(encode(answer))

    async def _answer(self, question: Question) -> Answer:
        if question.notice:
            for listener in self.listeners:
                await listener(question.notice)
            return Answer()
        if question.snapshot is not None:
            return await self._snapshot_page(question.snapshot)
        after, head = question.after, await store.head(self._db)
        if (after.seq, after.id) == (head.seq, head.id):
            return Answer(head=head)
        entries = await store.entries_after(self._db, after.seq)
        if entries and entries[0].follows(after):
            return Answer(head=head, entries=entries)
        return Answer(head=head, known=False, resume=await store.position_at(self._db, after.at))

    async def _snapshot_page(self, cursor: str) -> Answer:
        number, _, after = cursor.partition(":")
        for index in range(int(number or 0), len(self.sections)):
            if page := await self.sections[index](self._db, after):
                event, last = page
                return Answer(events=[Encoded.of(event)], next_page=f"{index}:{last}")
            after = ""
        return Answer()
