"""Requests to one service: credentials, retries and the envelope."""

import ssl
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Literal, TypeVar
from urllib.parse import quote

import httpx
import msgspec
from tenacity import (
    Retrying,
    retry_if_exception,
    sleep_using_event,
    stop_after_attempt,
    stop_when_event_set,
)

from vedette_client import retries
from vedette_client.errors import ApiError
from vedette_schema import wire

T = TypeVar("T")
Query = Mapping[str, str | float | Sequence[str] | None]
# Why a request may be sent twice: it changes nothing more, or it carries an Idempotency-Key.
Repeat = Literal["harmless", "keyed", "never"]

# Longer than two of the event stream's keepalives, so that a quiet stream is not taken for dead.
TIMEOUT = httpx.Timeout(75, connect=5)
# For work that grows with the data, such as an undo. The service would finish it regardless, so a
# timeout would only hide its outcome.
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
        self.closed = threading.Event()

    def close(self) -> None:
        self.closed.set()
        self._http.close()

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

    def post(
        self,
        path: str,
        body: wire.Wire | None,
        kind: type[T],
        *,
        repeat: Repeat,
        key: str | None = None,
        patient: bool = False,
    ) -> T:
        """`key` is the Idempotency-Key, if the caller has one of its own."""
        headers = {"Idempotency-Key": key} if key else {}
        answer = self.send("POST", path, repeat=repeat, body=body, headers=headers, patient=patient)
        return unwrap(answer, kind)

    def delete(self, path: str, *, patient: bool = False) -> httpx.Response:
        return self.send("DELETE", path, repeat="never", patient=patient)

    def send(
        self,
        method: str,
        path: str,
        *,
        repeat: Repeat,
        query: Query | None = None,
        body: bytes | Iterable[bytes] | wire.Wire | None = None,
        headers: Mapping[str, str] | None = None,
        stream: bool = False,
        patient: bool = False,
        timeout: float | None = None,
    ) -> httpx.Response:
        """The successful response, after as many attempts as are safe."""
        if isinstance(body, wire.Wire):
            body, headers = (
                wire.encode(body),
                {"Content-Type": "application/json", **(headers or {})},
            )
        params = {name: value for name, value in (query or {}).items() if value is not None}
        limit = _PATIENT if patient else timeout or self._http.timeout
        request = self._http.build_request(
            method, path, params=params, content=body, headers=headers, timeout=limit
        )
        if repeat == "keyed":
            request.headers.setdefault("Idempotency-Key", str(uuid.uuid4()))
        retrying = Retrying(
            retry=retry_if_exception(partial(retries.may_resend, repeatable=repeat != "never")),
            wait=retries.wait_to_resend,
            stop=stop_after_attempt(self._attempts) | stop_when_event_set(self.closed),
            sleep=sleep_using_event(self.closed),
            reraise=True,
        )
        try:
            return retrying(self._attempt, request, stream)
        except httpx.HTTPStatusError as error:
            raise ApiError.refusal(error.response) from None
        except httpx.RequestError as error:
            raise ApiError.unreachable(error) from error

    def _attempt(self, request: httpx.Request, stream: bool) -> httpx.Response:
        if self.closed.is_set():
            raise httpx.RequestError("the client is closed", request=request)
        response = self._http.send(request, stream=stream)
        if not response.is_success:
            response.read()
        return response.raise_for_status()


class Routes:
    """The base of each group of methods, such as `Intel`."""

    def __init__(self, connection: Connection) -> None:
        self._api = connection


def segment(value: str) -> str:
    """`value` as exactly one segment of a path, whatever it holds."""
    # Left as they are, "", "." and ".." would lead to another route.
    if value in (".", ".."):
        return value.replace(".", "%2E")
    return quote(value or " ", safe="", errors="replace")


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
