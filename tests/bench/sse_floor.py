"""The least that Litestar under granian can do for streams: a queue each, and no guarantee."""

import asyncio
import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from litestar import get, post
from litestar.types import ASGIApp

from tests.bench import bare
from tests.bench.servers import serving
from tests.bench.sse_client import PATH
from tests.support.backends import reserved_ports

_queues: list[asyncio.Queue[bytes]] = []
_numbers = itertools.count(1)


async def _follow(scope, receive, send) -> None:
    _queues.append(queue := asyncio.Queue())
    headers = [(b"content-type", b"text/event-stream")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    event = b"event: connected\ndata: {}\n\n"
    while True:
        await send({"type": "http.response.body", "body": event, "more_body": True})
        event = await queue.get()


@get(PATH)
async def stream() -> ASGIApp:
    return _follow


@post("/api/policy")
async def publish() -> dict[str, dict[str, str]]:
    number = next(_numbers)
    data = f'{{"policyId":"pol_{number:024}","version":"v{number}","ruleCount":1}}'
    event = f"id: {number}\nevent: policy_created\ndata: {data}\n\n".encode()
    for queue in _queues:
        queue.put_nowait(event)
    return {"data": {"id": f"pol_{number:024}"}}


@contextmanager
def bare_fan_out() -> Iterator[int]:
    """Yields its port."""
    with reserved_ports() as port, serving([sys.executable, "-m", __name__, str(port)], port):
        yield port


if __name__ == "__main__":
    bare.serve([stream, publish], int(sys.argv[1]))
