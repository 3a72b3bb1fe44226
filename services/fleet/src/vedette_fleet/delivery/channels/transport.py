"""Makes one POST to a channel, connecting only to an address that `destinations` permits."""

import asyncio
import socket
import ssl
from functools import cache

import httpx

from vedette_domain.outbound import airgap_refusal
from vedette_fleet.delivery.channels import destinations
from vedette_fleet.settings import FleetSettings
from vedette_schema.access import Organisation

TIMEOUT_SECONDS = 10
_CONNECT_SECONDS = 4
_tls = cache(ssl.create_default_context)


class NotDelivered(Exception):
    """A failed attempt. Admins see the message, so it must not quote the receiver's answer."""


async def post(
    url: str, headers: dict[str, str], body: str, org: Organisation, settings: FleetSettings
) -> None:
    if cause := airgap_refusal(httpx.URL(url).host, settings):
        raise NotDelivered(f"{cause}.")
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            status = await _post(
                httpx.URL(url), headers, body, destinations.private_ranges(org, settings)
            )
    except (TimeoutError, httpx.TimeoutException):
        raise NotDelivered("No answer came in time.") from None
    except (socket.gaierror, UnicodeError):
        raise NotDelivered("The host's name could not be resolved.") from None
    except (httpx.HTTPError, OSError):
        raise NotDelivered("The connection failed, or its certificate is not trusted.") from None
    if not httpx.codes.is_success(status):
        hint = " Redirects are not followed." if httpx.codes.is_redirect(status) else ""
        raise NotDelivered(f"The receiver answered {status}.{hint}")


async def _post(
    url: httpx.URL, headers: dict[str, str], body: str, allowed: tuple[str, ...]
) -> int:
    host = url.raw_host.decode()
    # The event loop's resolver has four threads, which database connections need too. Slow names
    # could occupy them all, so this uses another thread.
    found = await asyncio.to_thread(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    addresses = dict.fromkeys(str(info[4][0]) for info in found)
    requests = [
        # Connect to the checked address, so that DNS rebinding cannot swap in another.
        httpx.Request(
            "POST",
            url.copy_with(host=address),
            headers=headers | {"Host": url.netloc.decode()},
            content=body,
            extensions={"sni_hostname": host, "timeout": {"connect": _CONNECT_SECONDS}},
        )
        for address in addresses
        if destinations.permits(address, allowed)
    ]
    if not requests:
        raise NotDelivered(f"{destinations.refusal(host)}.")
    for request in requests[:-1]:
        try:
            return await _send(request)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return await _send(requests[-1])


async def _send(request: httpx.Request) -> int:
    """A bare transport follows no redirect, takes no proxy from the environment and logs no URL."""
    async with httpx.AsyncHTTPTransport(verify=_tls()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
        return response.status_code
