"""A small HTTP client for timed requests. httpx would spend more time than some answers take."""

import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.bench.report import check


@dataclass(frozen=True)
class Answer:
    headers: Message
    body: bytes
    seconds: float
    """Until the last byte, without unpacking or parsing."""

    def text(self) -> str:
        packed = self.headers["Content-Encoding"] == "gzip"
        return (gzip.decompress(self.body) if packed else self.body).decode()

    def json(self):
        return json.loads(self.text())


@dataclass(frozen=True)
class Client:
    url: str
    headers: dict[str, str]

    def with_key(self, key: str) -> "Client":
        return Client(self.url, {"Authorization": f"Bearer {key}"})

    def connect(self) -> HTTPConnection:
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=600)
        connection.connect()
        return connection

    def get(self, path, headers=None) -> Answer:
        with closing(self.connect()) as connection:
            return self._ask(connection, "GET", path, None, headers or {}, 200)

    def post(self, path, body: bytes, media_type="application/json", status=201) -> Answer:
        with closing(self.connect()) as connection:
            return self._ask(connection, "POST", path, body, {"Content-Type": media_type}, status)

    def status(self, method, path, body: bytes | None = None) -> int:
        """For a request that may be refused."""
        with closing(self.connect()) as connection:
            connection.request(method, path, body, self.headers)
            return connection.getresponse().status

    def post_all(self, path, bodies, connections) -> tuple[list[Answer], float]:
        """The answers, and the seconds that they took in all."""
        headers = {"Content-Type": "application/json"}

        def send(share):
            with closing(self.connect()) as connection:
                return [self._ask(connection, "POST", path, body, headers, 201) for body in share]

        started = time.perf_counter()
        with ThreadPoolExecutor(connections) as pool:
            shares = list(pool.map(send, [bodies[n::connections] for n in range(connections)]))
        return [answer for share in shares for answer in share], time.perf_counter() - started

    def _ask(self, connection, method, path, body, headers, status):
        started = time.perf_counter()
        connection.request(method, path, body, self.headers | headers)
        response = connection.getresponse()
        answer = Answer(response.headers, response.read(), time.perf_counter() - started)
        problem = f"{method} {self.url}{path} answered {response.status} {answer.body[:300]}"
        check(response.status == status, problem)
        return answer


def encode(document) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def batches(values, size=100):
    return [values[first : first + size] for first in range(0, len(values), size)]
