"""Whom a service may call. Channels and subscriptions ask before they resolve or connect."""

from ipaddress import ip_address, ip_network

from vedette_domain.settings import DomainSettings
from vedette_schema import ip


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
