"""A hosts file. It blocks exact names only, so it needs no exceptions."""

from vedette_intel.feeds.blocklists.formats.listing import Listing, Written


def write(listing: Listing) -> Written:
    return Written(listing.header("#"), (f"0.0.0.0 {name}" for name in listing.entries))
