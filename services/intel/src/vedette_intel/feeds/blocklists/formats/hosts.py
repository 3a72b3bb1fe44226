"""A hosts file. It blocks exact names only, so it needs no exceptions."""

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output


def write(listing: Listing) -> Output:
    return Output(listing.header("#"), (f"0.0.0.0 {name}" for name in listing.entries))
