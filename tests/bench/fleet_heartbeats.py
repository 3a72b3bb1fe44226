"""A crowd's heartbeats, spread evenly over the interval, each on a connection of its own.

It uses bare sockets: asyncio's transports would cost about as much as fleet spends on answering.
"""

import asyncio
import select
import socket
import time
from typing import NamedTuple

import msgspec

from tests.bench.fleet_agents import HEARTBEAT, Agent
from tests.bench.fleet_client import request
from vedette_local.topology import LOOPBACK

PATIENCE_SECONDS = 30
_TICK_SECONDS = 0.002
_USUALLY_OPEN, _MOST_OPEN = 200, 4000
_BODY = msgspec.json.encode(HEARTBEAT)


class _Beat(NamedTuple):
    connection: socket.socket
    agent: Agent
    began: float


class Heartbeats:
    """`agents` may still be growing to `count`. One that is not in it yet misses that turn."""

    def __init__(self, port: int, agents: list[Agent], count: int, errors: list[str]) -> None:
        self.answered = 0
        self.is_on_time = False
        self._port = port
        self._agents = agents
        self._count = count
        self._errors = errors
        self._open: dict[int, _Beat] = {}
        self._poll = select.epoll()

    async def run(self, interval: float) -> None:
        started, turn = time.monotonic(), 0
        try:
            while True:
                await asyncio.sleep(_TICK_SECONDS)
                now = time.monotonic()
                self._take_answers(now)
                due = (now - started) / interval * self._count
                while turn < due and len(self._open) < _MOST_OPEN:
                    if (number := turn % self._count) < len(self._agents):
                        self._connect(self._agents[number], now)
                    turn += 1
                self.is_on_time = turn >= due and len(self._open) < _USUALLY_OPEN
        finally:
            for number in list(self._open):
                self._end(number)
            self._poll.close()

    def _connect(self, agent: Agent, now: float) -> None:
        connection = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self._open[connection.fileno()] = _Beat(connection, agent, now)
        connection.bind((agent.address, 0))
        connection.connect_ex((LOOPBACK, self._port))
        self._poll.register(connection, select.EPOLLIN)
        self._send(connection.fileno())

    def _send(self, number: int) -> None:
        connection, agent, _ = self._open[number]
        try:
            connection.send(request("POST", f"/api/agents/{agent.id}/heartbeat", agent.key, _BODY))
        except BlockingIOError:  # it is not connected yet
            self._poll.modify(connection, select.EPOLLOUT)
        except OSError as error:
            self._end(number, repr(error))

    def _take_answers(self, now: float) -> None:
        for number, events in self._poll.poll(0):
            if events & select.EPOLLOUT:
                self._poll.modify(number, select.EPOLLIN)
                self._send(number)
            else:
                self._read(number)
        while self._open:
            number, oldest = next(iter(self._open.items()))
            if now - oldest.began < PATIENCE_SECONDS:
                break
            self._end(number, "no answer")

    def _read(self, number: int) -> None:
        try:
            answer = self._open[number].connection.recv(4096)
        except OSError as error:
            answer = repr(error).encode()
        if answer.startswith(b"HTTP/1.1 200"):
            self.answered += 1
            self._end(number)
        else:
            self._end(number, answer.decode() or "the server closed the connection")

    def _end(self, number: int, error: str | None = None) -> None:
        self._open.pop(number).connection.close()
        if error:
            self._errors.append(f"heartbeat: {error}")
