"""An HTTP client light enough to play thousands of agents on the server's own cores."""

import asyncio
import re

import msgspec

from tests.bench.report import WrongAnswer
from vedette_local.topology import LOOPBACK

_LENGTH = re.compile(rb"content-length: (\d+)")


def request(method: str, path: str, token: str, body: bytes = b"") -> bytes:
    return (
        f"{method} {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode() + body


class Connection(asyncio.Protocol):
    """Takes one request at a time."""

    def __init__(self) -> None:
        self._received = b""
        self._answer: asyncio.Future[bytes] | None = None

    @classmethod
    async def to(cls, port: int, source: str = LOOPBACK) -> "Connection":
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(cls, LOOPBACK, port, local_addr=(source, 0)))[1]

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_) -> None:
        self._transport.close()

    async def post(self, path: str, token: str, body: object) -> dict:
        """The `data` of the answer."""
        answer = await self.send("POST", path, token, msgspec.json.encode(body))
        return msgspec.json.decode(answer)["data"]

    async def send(self, method: str, path: str, token: str, body: bytes = b"") -> bytes:
        if self._transport.is_closing():
            raise ConnectionError("The server closed the connection.")
        self._answer = asyncio.get_running_loop().create_future()
        self._transport.write(request(method, path, token, body))
        answer = await self._answer
        if not answer.startswith(b"HTTP/1.1 2"):
            raise WrongAnswer(f"{path}: {answer.decode()}")
        return answer.partition(b"\r\n\r\n")[2]

    def connection_made(self, transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, complete, body = self._received.partition(b"\r\n\r\n")
        if complete and len(body) >= int(_LENGTH.search(head)[1]) and not self._answer.done():
            self._answer.set_result(self._received)
            self._received = b""

    def connection_lost(self, error) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(ConnectionError("The server closed the connection."))


async def post(port: int, path: str, token: str, body: object, source: str = LOOPBACK) -> dict:
    """One request on a connection of its own."""
    with await Connection.to(port, source) as connection:
        return await connection.post(path, token, body)
