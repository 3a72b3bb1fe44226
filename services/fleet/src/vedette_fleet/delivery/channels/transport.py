"""Makes one POST to a channel, connecting only to an address that it may use."""

import asyncio
import socket

import httpx

from vedette_domain import outbound
from vedette_fleet.delivery.channels import destinations
from vedette_fleet.settings import FleetSettings
from vedette_schema.access import Organisation

TIMEOUT_SECONDS = 10


class NotDelivered(Exception):
    """A failed attempt. Admins see the message, so it must not quote the receiver's answer."""


async def post(
    url: str, headers: dict[str, str], body: str, org: Organisation, settings: FleetSettings
) -> None:
    if cause := outbound.airgap_refusal(httpx.URL(url).host, settings):
        raise NotDelivered(f"{cause}.")
    allowed = destinations.private_ranges(org, settings)
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            outbound.request("POST", httpx.URL(url), headers, body, allowed) as response,
        ):
            status = response.status_code
    except outbound.PrivateAddress as host:
        raise NotDelivered(f"{destinations.refusal(str(host))}.") from None
    except (TimeoutError, httpx.TimeoutException):
        raise NotDelivered("No answer came in time.") from None
    except (socket.gaierror, UnicodeError):
        raise NotDelivered("The host's name could not be resolved.") from None
    except (httpx.HTTPError, OSError):
        raise NotDelivered("The connection failed, or its certificate is not trusted.") from None
    if not httpx.codes.is_success(status):
        hint = " Redirects are not followed." if httpx.codes.is_redirect(status) else ""
        raise NotDelivered(f"The receiver answered {status}.{hint}")
