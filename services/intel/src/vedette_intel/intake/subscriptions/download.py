"""Downloads a subscription's source, using the environment's proxy and CA settings."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from email.utils import mktime_tz, parsedate_tz
from typing import IO

import httpx

from vedette_domain.outbound import airgap_refusal
from vedette_domain.settings import DomainSettings
from vedette_intel.intake.subscriptions.redirects import HostChain, PrivateRedirect
from vedette_runtime import __version__
from vedette_runtime.clock import Clock

_MAX_REDIRECTS = 5
_MAX_SECONDS = 300
# The longest Retry-After that is waited out. A longer one would hold up the other subscriptions, so
# it postpones the next fetch instead.
_LONGEST_WAIT = 65
_LONGEST_POSTPONEMENT = 86_400
_MAX_ATTEMPTS = 4


class Failed(Exception):
    """A failed fetch. Every operator sees the message, so it must not quote the URL or file."""

    wait = timedelta()  # the least time until the next fetch


class Refused(Failed):
    def __init__(self, status: int, wait_seconds: float = 0) -> None:
        asked = f", and asked for a wait of {wait_seconds:.0f} s" if wait_seconds else ""
        super().__init__(f"The source answered {status}{asked}.")
        self.status = status
        self.wait = timedelta(seconds=wait_seconds)


class Source:
    """The requests of one fetch, which share one limit of bytes."""

    def __init__(
        self,
        client: httpx.AsyncClient,
        url: str,
        secret: Mapping[str, str],
        settings: DomainSettings,
        clock: Clock,
        limit: int,
    ) -> None:
        self.home = httpx.URL(url)
        self._client = client
        self._settings = settings
        self._clock = clock
        self._secret = secret
        self._limit = limit
        self._size = 0
        self._hosts = HostChain()

    async def get(
        self, url: httpx.URL, headers: Mapping[str, str], file: IO[bytes]
    ) -> httpx.Response:
        """Write the body to `file`. Any status but 200 raises `Refused`."""
        attempts = 0
        while True:
            response, attempts = await self._follow(url, headers), attempts + 1
            try:
                if response.status_code == 200:
                    await self._save(response, file)
                    return response
            finally:
                await response.aclose()
            wait = self._asked_wait(response)
            if wait is None or wait > _LONGEST_WAIT or attempts == _MAX_ATTEMPTS:
                raise Refused(response.status_code, wait or 0)
            await asyncio.sleep(wait)

    async def _follow(self, url: httpx.URL, headers: Mapping[str, str]) -> httpx.Response:
        for _ in range(_MAX_REDIRECTS + 1):
            if cause := airgap_refusal(url.host, self._settings):
                raise Failed(f"{cause}.")
            request = self._client.build_request("GET", url, headers=headers)
            request.extensions["trace"] = self._hosts.tracer(url)
            # The secret is for the source alone, not for wherever it redirects to.
            if (url.scheme, url.netloc) == (self.home.scheme, self.home.netloc):
                request.headers.update(self._secret)
            response = await self._client.send(request, stream=True)
            if response.next_request is None:
                return response
            await response.aclose()
            if (url.scheme, response.next_request.url.scheme) == ("https", "http"):
                raise Failed("The source redirects from HTTPS to HTTP.")
            url = response.next_request.url
        raise Failed(f"The source redirects more than {_MAX_REDIRECTS} times.")

    async def _save(self, response: httpx.Response, file: IO[bytes]) -> None:
        async for chunk in response.aiter_raw():
            self._size += len(chunk)
            if self._size > self._limit:
                raise Failed(f"The source holds more than the limit of {self._limit:,} bytes.")
            file.write(chunk)

    def _asked_wait(self, response: httpx.Response) -> float | None:
        """Retry-After is a number of seconds or a date."""
        if response.status_code not in (429, 503):
            return None
        text = response.headers.get("retry-after", "").strip()
        if re.fullmatch(r"[0-9]{1,12}", text):
            return min(int(text), _LONGEST_POSTPONEMENT)
        try:
            date = parsedate_tz(text)
            seconds = mktime_tz(date) - self._clock.seconds() if date else None
        except (ValueError, OverflowError):
            return None
        return None if seconds is None else min(max(seconds, 0), _LONGEST_POSTPONEMENT)


@asynccontextmanager
async def connect(
    url: str, secret: Mapping[str, str], settings: DomainSettings, clock: Clock, limit: int
) -> AsyncIterator[Source]:
    # Ask for no compression: httpx would unpack without a size limit, unlike the import.
    headers = {"User-Agent": f"vedette/{__version__}", "Accept-Encoding": "identity"}
    # An explicit transport ignores the environment's proxy, which an airgapped site must not call.
    transport = httpx.AsyncHTTPTransport() if settings.airgap else None
    try:
        async with (
            asyncio.timeout(_MAX_SECONDS),
            httpx.AsyncClient(timeout=60, headers=headers, transport=transport) as client,
        ):
            yield Source(client, url, secret, settings, clock, limit)
    except TimeoutError:
        raise Failed(f"The download took over {_MAX_SECONDS} s.") from None
    except PrivateRedirect:
        raise Failed("The source redirects from a public address to a private one.") from None
    except httpx.RemoteProtocolError:
        # Its own message may quote what the source sent.
        raise Failed("The download failed: the answer was cut short or is not HTTP.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Failed(f"The download failed: {type(error).__name__} {error}".strip()) from None
