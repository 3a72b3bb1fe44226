"""A response policy zone. Its names are relative, so the resolver chooses the zone's own."""

from collections.abc import Iterator
from itertools import takewhile

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output
from vedette_schema.indicators import parents

_BLOCK, _PASS = ".", "rpz-passthru."
_LONGEST_ZONE_NAME = 40
_LONGEST_NAME = 253 - len("*.") - len(".") - _LONGEST_ZONE_NAME


def write(listing: Listing) -> Output:
    head = [
        f"@ 60 IN SOA localhost. hostmaster.localhost. {listing.serial} 300 60 604800 60",
        "@ 60 IN NS localhost.",
        "$TTL 60",
        *listing.header(";"),
    ]
    if listing.type == "ip":
        return Output(head, (f"{_trigger(each)} CNAME {_BLOCK}" for each in listing.entries))
    return Output(head, _domain_rules(listing))


def can_hold(value: str) -> bool:
    """Whether a name is safe in a zone.

    One over-long name makes the whole zone fail to load, and a last label such as `rpz-ip` would be
    read as another kind of trigger.
    """
    return len(value) <= _LONGEST_NAME and not value.rpartition(".")[2].startswith("rpz-")


def _trigger(entry: str) -> str:
    address, _, prefix = entry.partition("/")
    if ":" in address:
        parts, whole = address.replace("::", ":zz:").strip(":").split(":"), "128"
    else:
        parts, whole = address.split("."), "32"
    return ".".join([prefix or whole, *reversed(parts), "rpz-ip"])


def _domain_rules(listing: Listing) -> Iterator[str]:
    # For each name: what happens to it, and to its subdomains.
    actions = dict.fromkeys(listing.entries, (_BLOCK, _BLOCK))
    for spared in listing.protection.below(listing.entries):
        if can_hold(spared.name):
            actions[spared.name] = _PASS, _PASS if spared.with_subdomains else _BLOCK
    # In DNS a wildcard does not match a name that exists, or anything below it. A rule for a.b.evil
    # makes b.evil exist, so *.evil no longer blocks it: names in between need their own.
    for name in list(actions):
        above = parents(name)
        between = list(takewhile(lambda parent: parent not in actions, above))
        if between != above:
            actions.update(dict.fromkeys(between, (_BLOCK, _BLOCK)))
    for name, (itself, subdomains) in actions.items():
        yield f"{name} CNAME {itself}"
        yield f"*.{name} CNAME {subdomains}"
