"""One entry a line, for firewalls."""

from collections.abc import Iterator

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output


def write(listing: Listing) -> Output:
    return Output(listing.header("#"), listing.text)


def without_scheme(url: str) -> str:
    """A URL from its host on."""
    authority, slash, path = url.partition("://")[2].partition("/")
    return authority.rpartition("@")[2] + slash + path


def without_schemes(urls: Iterator[str]) -> Iterator[str]:
    """URLs as Palo Alto takes them."""
    bare = dict.fromkeys(map(without_scheme, urls))
    # The firewall would read a star as a wildcard, and block far more than was reported.
    return (url for url in bare if "*" not in url.partition("/")[0])
