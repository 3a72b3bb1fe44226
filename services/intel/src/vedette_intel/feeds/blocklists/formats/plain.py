"""One entry a line, for firewalls."""

from collections.abc import Iterator

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output


def write(listing: Listing) -> Output:
    return Output(listing.header("#"), listing.text)


def without_schemes(urls: Iterator[str]) -> Iterator[str]:
    """URLs from the host on, as Palo Alto takes them."""
    bare = []
    for url in urls:
        authority, slash, path = url.partition("://")[2].partition("/")
        host = authority.rpartition("@")[2]
        # The firewall would read a star as a wildcard, and block far more than was reported.
        if "*" not in host:
            bare.append(host + slash + path)
    return iter(dict.fromkeys(bare))
