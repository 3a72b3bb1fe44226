"""Thousands of open event streams, which note when each event of one type arrives."""

import asyncio
import re
import resource
import time
from collections import defaultdict
from collections.abc import Iterable

from tests.bench.fleet_client import request
from tests.bench.report import CannotRun, WrongAnswer, check
from vedette_local.topology import LOOPBACK

PATH = "/api/events/stream"
_OPENED_AT_ONCE = 64


def allow_open_files(count: int) -> None:
    """For this process, and for the servers that it starts afterwards."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count:
        raise CannotRun(f"The streams need {count} open files, and the hard limit is {hard}.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


class Streams:
    """`field` is the one that tells events of the type `name` apart."""

    def __init__(self, port: int, name: str, field: str) -> None:
        self.arrivals: defaultdict[str, list[float]] = defaultdict(list)
        self.ended: set[asyncio.Protocol] = set()
        self._port = port
        self._all_had_one = asyncio.Event()
        self._event = re.compile(rf'event: {name}\ndata: [^\n]*"{field}":"([^"]*)"'.encode())
        self._transports: list[asyncio.Transport] = []

    def __len__(self) -> int:
        return len(self._transports)

    def __enter__(self) -> "Streams":
        return self

    def __exit__(self, *_) -> None:
        for transport in self._transports:
            transport.close()

    async def open(self, token: str) -> None:
        transport, stream = await asyncio.get_running_loop().create_connection(
            lambda: _Stream(self), LOOPBACK, self._port
        )
        self._transports.append(transport)
        transport.write(request("GET", PATH, token))
        await stream.connected

    async def open_all(self, tokens: Iterable[str]) -> None:
        left = iter(tokens)

        async def open_some() -> None:
            for token in left:
                await self.open(token)

        await asyncio.gather(*(open_some() for _ in range(_OPENED_AT_ONCE)))

    async def delivered(self, value: str) -> list[float]:
        """When each stream had the event, by `time.perf_counter`, once all have had it."""
        async with asyncio.timeout(60):
            while len(self.arrivals[value]) < len(self):
                self._all_had_one.clear()
                await self._all_had_one.wait()
        check(len(self.arrivals[value]) == len(self), f"a stream had {value} twice")
        return self.arrivals[value]

    def note(self, events: bytes) -> None:
        for value in self._event.findall(events):
            arrivals = self.arrivals[value.decode()]
            arrivals.append(time.perf_counter())
            if len(arrivals) == len(self):
                self._all_had_one.set()


class _Stream(asyncio.Protocol):
    """The chunks' sizes need no parsing, since no event is split between two chunks."""

    def __init__(self, streams: Streams) -> None:
        self.connected = asyncio.get_running_loop().create_future()
        self._streams = streams
        self._rest = b""

    def data_received(self, data: bytes) -> None:
        data = self._rest + data
        events, _, self._rest = data.rpartition(b"\n\n")
        if self.connected.done():
            self._streams.note(events)
        elif b"event: connected" in events:
            self.connected.set_result(None)
            self._streams.note(events)
        elif data.startswith((b"HTTP/1.1 4", b"HTTP/1.1 5")):
            self.connected.set_exception(WrongAnswer(f"{PATH}: {data.decode()}"))
        if self._rest.endswith(b"\r\n0\r\n\r\n"):
            self._streams.ended.add(self)

    def connection_lost(self, error) -> None:
        self._streams.ended.add(self)
        if not self.connected.done():
            self.connected.set_exception(ConnectionError("The server closed the stream."))
