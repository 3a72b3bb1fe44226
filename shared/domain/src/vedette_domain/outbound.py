"""Whom a service may call, and how it calls an address that a user gave (against SSRF)."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from ipaddress import ip_address, ip_network

import httpx

from vedette_domain.settings import DomainSettings
from vedette_schema import ip

_CONNECT_SECONDS = 4
_tls = cache(ssl.create_default_context)


class PrivateAddress(Exception):
    """The host has no address that may be called."""


def is_within(host: str, ranges: tuple[str, ...]) -> bool:
    """False for a name."""
    if (value := ip.normalise(host)) is None or "/" in value:
        return False
    return any(ip_address(value) in ip_network(text, strict=False) for text in ranges)


def airgap_refusal(host: str, settings: DomainSettings) -> str | None:
    """A name is refused too, since resolving it would itself be a call that carries data out."""
    if settings.airgap and not is_within(host, settings.airgap_ranges):
        return "VEDETTE_AIRGAP is on, and the host is not an address in VEDETTE_AIRGAP_RANGES"
    return None


def permits(address: str, allowed: tuple[str, ...]) -> bool:
    """Whether an address is public, or in a range that the operator allows."""
    return ip.is_public(address) or is_within(address, allowed)


@asynccontextmanager
async def request(
    method: str, url: httpx.URL, headers: dict[str, str], body: str, allowed: tuple[str, ...]
) -> AsyncIterator[httpx.Response]:
    """Make one request, to an address that `permits`. The caller limits its time and its answer."""
    host = url.raw_host.decode()
    # The event loop's resolver has four threads, which database connections need too. Slow names
    # could occupy them all, so this uses another thread.
    found = await asyncio.to_thread(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    addresses = dict.fromkeys(str(info[4][0]) for info in found)
    requests = [
        # Connect to the checked address, so that DNS rebinding cannot swap in another.
        httpx.Request(
            method,
            url.copy_with(host=address),
            headers=headers | {"Host": url.netloc.decode()},
            content=body,
            extensions={"sni_hostname": host, "timeout": {"connect": _CONNECT_SECONDS}},
        )
        for address in addresses
        if permits(address, allowed)
    ]
    if not requests:
        raise PrivateAddress(host)
    # A bare transport follows no redirect, takes no proxy from the environment and logs no URL.
    async with httpx.AsyncHTTPTransport(verify=_tls()) as transport:
        response = await _first_to_connect(transport, requests)
        try:
            yield response
        finally:
            await response.aclose()


async def _first_to_connect(
    transport: httpx.AsyncHTTPTransport, requests: list[httpx.Request]
) -> httpx.Response:
    for each in requests[:-1]:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await transport.handle_async_request(each)
    return await transport.handle_async_request(requests[-1])
