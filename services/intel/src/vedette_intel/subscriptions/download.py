"""Fetches a subscription's file, with the proxy and authority that the environment names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from vedette_intel.subscriptions.store import Stored
from vedette_runtime import __version__
from vedette_runtime.outbound import airgap_refusal
from vedette_runtime.settings import Settings

_MAX_REDIRECTS = 5


class Failed(Exception):
    """The message is shown to operators, so it holds no part of the address."""


@asynccontextmanager
async def download(
    subscription: Stored, settings: Settings, *, conditional: bool
) -> AsyncIterator[httpx.Response | None]:
    """None means that the file has not changed."""
    # Left packed, since the import's own unpacking has limits and httpx's has none.
    headers = {"User-Agent": f"vedette/{__version__}", "Accept-Encoding": "identity"}
    if conditional:
        validators = {
            "If-None-Match": subscription.etag,
            "If-Modified-Since": subscription.last_modified,
        }
        headers |= {name: value for name, value in validators.items() if value}
    try:
        # A proxy would be one more host to call.
        transport = httpx.AsyncHTTPTransport() if settings.airgap else None
        async with httpx.AsyncClient(timeout=60, headers=headers, transport=transport) as client:
            response = await _follow(client, subscription, settings)
            try:
                if response.status_code != 200 and not (
                    conditional and response.status_code == 304
                ):
                    raise Failed(f"The source answered {response.status_code}.")
                yield response if response.status_code == 200 else None
            finally:
                await response.aclose()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Failed(f"The download failed: {type(error).__name__} {error}".strip()) from None


async def _follow(
    client: httpx.AsyncClient, subscription: Stored, settings: Settings
) -> httpx.Response:
    home = url = httpx.URL(subscription.url)
    for _ in range(_MAX_REDIRECTS + 1):
        if cause := airgap_refusal(url.host, settings):
            raise Failed(f"{cause}.")
        # The secret is for the source alone, not for wherever it redirects to.
        at_home = (url.scheme, url.netloc) == (home.scheme, home.netloc)
        name, value = subscription.header_name, subscription.header_value
        secret = {name: value} if at_home and name and value else {}
        response = await client.send(client.build_request("GET", url, headers=secret), stream=True)
        if response.next_request is None:
            return response
        await response.aclose()
        if (url.scheme, response.next_request.url.scheme) == ("https", "http"):
            raise Failed("The source redirects from HTTPS to HTTP.")
        url = response.next_request.url
    raise Failed(f"The source redirects more than {_MAX_REDIRECTS} times.")


async def body(response: httpx.Response, limit: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.aiter_raw():
        if (size := size + len(chunk)) > limit:
            raise Failed(f"The file is larger than the limit of {limit} bytes.")
        yield chunk
