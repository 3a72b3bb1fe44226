"""Requests to one service: credentials, retries and the envelope."""

import ssl
import threading
import uuid
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Literal, TypeVar

import httpx
import msgspec

from vedette_client import retries
from vedette_client.errors import ApiError
from vedette_schema import wire

T = TypeVar("T")
Query = Mapping[str, str | float | None]
# Why a request may be sent twice: it changes nothing more, or it carries an Idempotency-Key.
Repeat = Literal["harmless", "keyed", "never"]

# Reads outlast two of the stream's keepalives.
TIMEOUT = httpx.Timeout(75, connect=5)
# For work that grows with the data, such as an undo: giving up would only hide its outcome.
_PATIENT = httpx.Timeout(None, connect=5)
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection:
    """Safe to share between threads."""

    def __init__(self, url: str, token: str | None, ca_file: str | None, attempts: int) -> None:
        base_url = _base_url(url)
        self._http = httpx.Client(
            base_url=base_url,
            headers=_authorisation(token),
            verify=_trust(ca_file),
            timeout=TIMEOUT,
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=base_url.host not in LOOPBACK,
        )
        self._attempts = attempts
        self._closed = threading.Event()

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def pause(self, seconds: float) -> bool:
        """Wait, and say whether the connection is still open."""
        return not self._closed.wait(seconds)

    def get(self, path: str, kind: type[T], query: Query | None = None) -> T:
        return unwrap(self.send("GET", path, repeat="harmless", query=query), kind)

    def get_all(self, path: str, kind: type[T], query: Query | None = None) -> Iterator[T]:
        """The items of every page of a collection."""
        for page in count(1):
            paged = {"limit": 100, **(query or {}), "page": page}
            response = self.send("GET", path, repeat="harmless", query=paged)
            answer = decode(response, wire.Collection[kind])  # type: ignore[valid-type]
            yield from answer.data
            if page >= answer.pagination.pages:
                return

    def post(self, path: str, body: wire.Wire | None, kind: type[T], *, repeat: Repeat) -> T:
        content = None if body is None else wire.encode(body)
        headers = {"Content-Type": "application/json"}
        return unwrap(self.send("POST", path, repeat=repeat, body=content, headers=headers), kind)

    def send(
        self,
        method: str,
        path: str,
        *,
        repeat: Repeat,
        query: Query | None = None,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        stream: bool = False,
        patient: bool = False,
    ) -> httpx.Response:
        """The successful response, after as many attempts as are safe."""
        params = {name: value for name, value in (query or {}).items() if value is not None}
        timeout = _PATIENT if patient else self._http.timeout
        request = self._http.build_request(
            method, path, params=params, content=body, headers=headers, timeout=timeout
        )
        if repeat == "keyed":
            request.headers.setdefault("Idempotency-Key", str(uuid.uuid4()))
        failures = 0
        while True:
            outcome = self._attempt(request, stream)
            if isinstance(outcome, httpx.Response) and outcome.is_success:
                return outcome
            failures += 1
            delay = retries.delay_after(outcome, failures, repeatable=repeat != "never")
            if delay is None or failures >= self._attempts or not self.pause(delay):
                if isinstance(outcome, httpx.Response):
                    raise ApiError.refusal(outcome)
                raise ApiError.unreachable(outcome) from outcome

    def _attempt(self, request: httpx.Request, stream: bool) -> httpx.Response | httpx.RequestError:
        try:
            response = self._http.send(request, stream=stream)
            if not response.is_success:
                response.read()
        except httpx.RequestError as error:
            return error
        return response


def unwrap(response: httpx.Response, kind: type[T]) -> T:
    """The `data` of an envelope."""
    return decode(response, wire.Success[kind]).data  # type: ignore[valid-type]


def decode(response: httpx.Response, kind: type[T]) -> T:
    try:
        return wire.decode(response.content, kind)
    except msgspec.DecodeError as error:
        raise ApiError.unexpected(response, str(error)) from None


def _base_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ApiError.not_configured(f'"{text}" is not an http:// or https:// address')
    return url


def _authorisation(token: str | None) -> dict[str, str]:
    if not token:
        return {}
    token = token.strip()
    # Checked here because the HTTP library's own complaint would quote the token.
    if not (token.isascii() and token.isprintable()):
        raise ApiError.not_configured("the token holds a character that no token has")
    return {"Authorization": f"Bearer {token}"}


def _trust(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ApiError.not_configured(f"cannot read the CA file {ca_file}: {error}") from None
