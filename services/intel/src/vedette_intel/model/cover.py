"""Which listed values cover another, as a domain covers its subdomains and URLs. No I/O."""

from vedette_schema.indicators import Indicator, host_of, parents


def host(indicator: Indicator) -> Indicator | None:
    """The address or domain of a URL, or the domain of an email address."""
    if indicator.type == "email":
        return Indicator("domain", indicator.value.rpartition("@")[2])
    return host_of(indicator.value) if indicator.type == "url" else None


def covering_values(indicator: Indicator) -> list[str]:
    """Its host and the parent domains, nearest first. Covering ranges need a query instead."""
    if site := host(indicator):
        return [site.value, *covering_values(site)]
    return parents(indicator.value) if indicator.type == "domain" else []
