"""A service as one caller sees it, through real HTTP."""

import inspect
import json
import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from urllib.parse import quote

import httpx


def soon(condition, seconds=60):
    """Repeat `condition` until it returns something true, and return that.

    A failed assertion, such as that of a refused request, counts as "not yet". The limit
    only keeps a failure from hanging.
    """

    def attempt():
        result = condition()
        if inspect.isawaitable(result) or isinstance(result, Iterator) or callable(result):
            raise TypeError(f"{result!r} is true whatever it would come to")
        assert result, f"the condition never held, and last gave {result!r}"
        return result

    return _retry(attempt, seconds)


def soon_passes(assertions, seconds=30):
    """Repeat a function until its assertions hold. It may return nothing: that would be ignored."""
    if (result := _retry(assertions, seconds)) is not None:
        raise TypeError(f"nothing checks the result {result!r}: assert it, or use soon()")


def _retry(attempt, seconds):
    deadline, pause = time.monotonic() + seconds, 0.01
    while True:
        try:
            return attempt()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)


@dataclass
class Api:
    """Keyword arguments are the query. The verbs assert success and return `data`."""

    client: httpx.Client
    token: str | None
    extra: dict = field(default_factory=dict)

    def using(self, token):
        return replace(self, token=token)

    def with_headers(self, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return replace(self, extra=self.extra | named)

    @property
    def headers(self):
        return ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | self.extra

    def send(self, method, path, body=None, /, **query):
        payload = {"content": body} if isinstance(body, bytes | str) else {"json": body}
        params = query or None
        return self.client.request(method, path, params=params, headers=self.headers, **payload)

    def envelope(self, method, path, body=None, /, **query):
        response = self.send(method, path, body, **query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def get(self, path, /, **query):
        return self.envelope("GET", path, **query)["data"]

    def post(self, path, body=None, /, **query):
        return self.envelope("POST", path, body, **query)["data"]

    def put(self, path, body=None):
        return self.envelope("PUT", path, body)["data"]

    def patch(self, path, body=None, /, **query):
        return self.envelope("PATCH", path, body, **query)["data"]

    def delete(self, path, body=None):
        return self.envelope("DELETE", path, body)["data"]

    def total(self, path, /, **query):
        return self.envelope("GET", path, **query)["pagination"]["total"]

    def status(self, method, path, body=None, /, **query):
        return self.send(method, path, body, **query).status_code

    def refused(self, status, method, path, body=None, /, **query):
        """Assert an error in the envelope, and return it."""
        response = self.send(method, path, body, **query)
        assert response.status_code == status, f"{response.status_code} {response.text}"
        error = response.json()
        assert error.keys() == {"ok", "error", "code"}
        assert error["ok"] is False
        return error

    def lookup(self, value, **query):
        return self.get(f"/api/iocs/{quote(value, safe='')}", **query)

    def blocklist(self, kind="ip", **query):
        response = self.send("GET", f"/api/feeds/{kind}-blocklist", comments="false", **query)
        assert response.status_code == 200, response.text
        return response.text.splitlines()

    @contextmanager
    def stream(self, last_id=None, *, comments=False, **query):
        headers = self.headers | ({} if last_id is None else {"Last-Event-ID": str(last_id)})
        path = "/api/events/stream"
        with self.client.stream("GET", path, headers=headers, params=query, timeout=None) as answer:
            assert answer.status_code == 200, answer.read()
            stream = Stream(answer, comments)
            try:
                stream.connected = stream.next("connected").data
                yield stream
            finally:
                stream.cut()


@dataclass
class Frame:
    name: str
    data: dict | None = None
    id: int | None = None


class Stream:
    """The stream's end arrives as a frame named `END`.

    A keepalive can come between any two events, so comments are dropped unless they are asked
    for. Then each is a frame named by its text.
    """

    def __init__(self, response, comments):
        self._comments = comments
        self.response = response
        self._frames = queue.Queue()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def _read(self):
        fields = {}
        with suppress(httpx.TransportError):
            for line in self.response.iter_lines():
                if line.startswith(":"):
                    if self._comments:
                        self._frames.put(Frame(line))
                elif line:
                    fields.update([line.split(": ", 1)])
                elif fields:
                    number = int(fields["id"]) if "id" in fields else None
                    self._frames.put(Frame(fields["event"], json.loads(fields["data"]), number))
                    fields = {}
        self._frames.put(Frame("END"))

    def until(self, name, **fields):
        """Every frame up to and including the first with this name and these fields."""
        frames = []
        while True:
            frames.append(frame := self._frames.get(timeout=30))
            if frame.name == name and fields.items() <= (frame.data or {}).items():
                return frames
            assert frame.name != "END", f"the stream ended before {name}: {frames}"

    def next(self, name, **fields):
        return self.until(name, **fields)[-1]

    def cut(self):
        with suppress(OSError):
            network = self.response.extensions["network_stream"]
            network.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        self._thread.join()
