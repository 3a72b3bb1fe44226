"""A file for Zeek's Intel framework."""

from collections.abc import Iterator

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output
from vedette_intel.feeds.blocklists.formats.plain import without_scheme

_FIELDS = "#fields\tindicator\tindicator_type\tmeta.source"


def write(listing: Listing) -> Output:
    lines = (f"{value}\tIntel::{kind}\tVedette" for value, kind in _indicators(listing))
    return Output([_FIELDS, *listing.header("#")], lines)


def can_hold(value: str) -> bool:
    """Zeek's URLs have no scheme, so one of FTP or the like would stand for a web page."""
    return "://" not in value or value.startswith(("http://", "https://"))


def _indicators(listing: Listing) -> Iterator[tuple[str, str]]:
    if listing.type == "ip":
        return ((each, "SUBNET" if "/" in each else "ADDR") for each in listing.entries)
    if listing.type == "url":
        urls = dict.fromkeys(map(without_scheme, listing.entries))
        # Zeek reads a backslash as the start of an escape.
        return ((url.replace("\\", r"\x5c"), "URL") for url in urls)
    kind = "DOMAIN" if listing.type == "domain" else "FILE_HASH"
    return ((each, kind) for each in listing.entries)
