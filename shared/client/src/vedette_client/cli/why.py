"""`vedette why`"""

from contextlib import suppress

import click

from vedette_client import ApiError, Vedette
from vedette_client.cli.connect import connect
from vedette_client.cli.lists import json_option, org_option, print_json
from vedette_client.cli.lookup import print_explanation
from vedette_client.cli.output import print_table, say, warn
from vedette_client.cli.receipts import print_receipt
from vedette_client.cli.times import ending, local
from vedette_schema.addresses import AddressStanding
from vedette_schema.blocks import Block
from vedette_schema.ranges import RangeSet


@click.command()
@click.argument("address")
@org_option
@json_option
def why(address: str, org: str | None, as_json: bool) -> None:
    """Name everything that blocks or spares an address or a range."""
    with connect() as vedette:
        standing = vedette.blocks.why(address, org_id=org)
        if as_json:
            print_json(standing)
            return
        say(f"{standing.value} {_verdict(standing)}.")
        for warning in standing.warnings:
            say(warning)
        _print_blocks(standing)
        _print_exemptions(standing)
        print_listings(vedette, standing)
        if not standing.listings:
            _print_reputation(vedette, standing.value)
    _print_activity(standing)


def _verdict(standing: AddressStanding) -> str:
    active = [each for each in standing.blocks if each.status == "active"]
    causes = ["by fleet"] if any(each.scope == "fleet" for each in active) else []
    if hosts := sorted({each.hostname or "" for each in active if each.scope == "host"}):
        named = ", ".join(hosts) if len(hosts) <= 3 else f"{len(hosts):,} hosts"
        causes.append(f"by a host rule on {named}")
    if standing.listed:
        causes.append("by intel's list")
    if causes:
        listed = standing.listings if standing.listed else []
        around = RangeSet.of([*(each.value for each in active), *listed])
        part = "" if around.covering(standing.value) else "partly "
        return f"is {part}blocked {' and '.join(causes)}"
    return "is not blocked" + (", though intel lists it" if standing.listings else "")


def _print_blocks(standing: AddressStanding) -> None:
    if standing.blocks:
        say("")
        headings = ("Blocked on", "Value", "Status", "Since", "Ends", "Cause")
        print_table(headings, map(_block_row, standing.blocks))
    if standing.receipt:
        say("")
        print_receipt("The block", standing.receipt)
    if standing.unblocking:
        say("")
        say(f"Last unblocked by {standing.unblocking.by} at {local(standing.unblocking.at)}.")


def _block_row(block: Block) -> tuple[str | None, ...]:
    by = f"policy {block.policy_version}" if block.policy_version else block.created_by
    cause = f"{block.reason} ({by})" + (f". {block.outcome}" if block.outcome else "")
    ends = block.ended_at if block.status == "lifted" else block.expires_at
    where = block.hostname if block.scope == "host" else "all hosts"
    return (
        where,
        block.value,
        "simulated" if block.simulated else block.status,
        local(block.created_at),
        None if block.status == "withheld" and not block.simulated else ending(ends),
        cause,
    )


def _print_exemptions(standing: AddressStanding) -> None:
    if rows := [(each.value, ending(each.until), each.reason) for each in standing.exemptions]:
        say("")
        print_table(("Spared", "Ends", "Reason"), rows)
        if any(each.status == "active" and not each.agent_id for each in standing.blocks):
            say("A block by hand holds all the same, except on the hosts that spare the address.")


def print_listings(vedette: Vedette, standing: AddressStanding) -> None:
    """Each of intel's entries that covers the address, with its evidence if intel answers."""
    for listing in standing.listings:
        say("")
        verb = "covers" if RangeSet.of([listing]).covering(standing.value) else "lies in"
        covering = "" if listing == standing.value else f", which {verb} {standing.value}"
        say(f"Intel lists {listing}{covering}.")
        try:
            if explanation := vedette.intel.lookup(listing, explain=True).explanation:
                print_explanation(listing, explanation)
        except ApiError as error:
            warn(f"Its evidence cannot be shown: {error}")


def _print_reputation(vedette: Vedette, address: str) -> None:
    with suppress(ApiError), vedette.without_retries() as impatient:
        found = impatient.intel.lookup(address, explain=True)
        if found.explanation and found.status != "unknown":
            say("")
            say(f"On intel its reputation is {found.reputation}. {found.explanation.summary}")


def _print_activity(standing: AddressStanding) -> None:
    if rows := [
        (each.hostname, each.type, each.count, local(each.first_seen), local(each.last_seen))
        for each in standing.activity
    ]:
        say("")
        print_table(("Host", "Event", "Count", "First", "Last"), rows)
