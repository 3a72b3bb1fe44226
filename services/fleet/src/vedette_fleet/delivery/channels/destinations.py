"""Where a channel may point. This guards the operator's network (SSRF) and mail server."""

import httpx

from vedette_domain import emails
from vedette_domain.outbound import airgap_refusal, permits
from vedette_fleet.settings import FleetSettings
from vedette_runtime.errors import ApiError, Conflict, Forbidden, Invalid
from vedette_schema import ip
from vedette_schema.access import Organisation
from vedette_schema.channels import NewChannel

MAILTO = "mailto:"


def private_ranges(org: Organisation, settings: FleetSettings) -> tuple[str, ...]:
    """The private ranges that the organisation's channels may point to."""
    return settings.channel_private_ranges if org.trusted else ()


def refusal(host: str) -> str:
    return (
        f"{host} is in a private range. That needs an organisation that the operator trusts, "
        "and the range in VEDETTE_CHANNEL_PRIVATE_RANGES"
    )


def mail_refusal(org: Organisation, settings: FleetSettings) -> ApiError | None:
    """Anyone may have signed up, under any address, so mail needs the operator's trust."""
    if not org.trusted:
        return Forbidden("E-mail channels need an organisation that the operator trusts.")
    if not settings.smtp_host:
        cause = "No mail server is configured: the operator must set VEDETTE_SMTP_HOST for fleet."
        return Conflict(cause, "not_configured")
    return None


def checked(new: NewChannel, org: Organisation, settings: FleetSettings) -> tuple[str, str]:
    """The channel's URL, and the part of it that is no secret."""
    if new.type != "email":
        url = _checked_url(new.url, org, settings)
        return str(url), f"{url.scheme}://{url.netloc.decode()}"
    address = emails.normalise(new.url.strip().removeprefix(MAILTO), "url")
    if "=?" in address:  # a header would decode it into another address
        raise Invalid('url: an e-mail address must not hold "=?"')
    if refused := mail_refusal(org, settings):
        raise refused
    return MAILTO + address, f"{MAILTO}***@{address.rpartition('@')[2]}"


def _checked_url(text: str, org: Organisation, settings: FleetSettings) -> httpx.URL:
    """Refuse a URL that can never work. Host names are checked at each delivery, as DNS changes."""
    try:
        url = httpx.URL(text.strip())
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65_536
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise Invalid("url: expected an http or https URL, or an address with the type email")
    if url.userinfo:
        raise Invalid("url: must not hold a user name or a password")
    if cause := airgap_refusal(url.host, settings):
        raise Invalid(f"url: {cause}")
    if ip.normalise(url.host) and not permits(url.host, private_ranges(org, settings)):
        raise Invalid(f"url: {refusal(url.host)}")
    return url
