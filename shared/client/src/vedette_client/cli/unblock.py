"""`vedette unblock`"""

import time

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.lists import org_option
from vedette_client.cli.output import say, warn
from vedette_client.cli.receipts import print_receipt
from vedette_client.cli.why import print_listings
from vedette_schema.addresses import AddressStanding

_POLL_SECONDS = 0.25


@click.command()
@click.argument("address")
@org_option
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=90,
    show_default=True,
    help="The most seconds to wait for agents that are online.",
)
def unblock(address: str, org: str | None, wait: float) -> None:
    """End an address's fleet and host blocks, and withdraw your agents' evidence from intel.

    ADDRESS may be a range. New attacks can block it again.
    The exit status is 1 if it may still be dropped.
    """
    with connect() as vedette:
        before = vedette.blocks.why(address, org_id=org)
        standing = vedette.blocks.unblock(address, org_id=org)
        ended = len(_in_force(before) - _in_force(standing))
        if before.blocked:
            say(f"Blocks of {standing.value} ended: {ended:,}")
        else:
            say(f"Nothing blocked {standing.value}. Its earlier events no longer count.")
        deadline = time.monotonic() + wait
        while _is_pending(standing) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            standing = vedette.blocks.why(address, org_id=org)
        if done := standing.unblocking:
            withdrawn = "once intel answers" if done.evidence_withdrawn is None else None
            say(f"Agents' evidence withdrawn: {withdrawn or done.evidence_withdrawn}")
            print_receipt("The unblocking", done.receipt)
        if standing.listed:
            print_listings(vedette, standing)
    if problem := _problem(standing):
        for warning in standing.warnings:
            warn(warning)
        warn(problem)
        raise SystemExit(1)


def _in_force(standing: AddressStanding) -> set[str]:
    return {each.id for each in standing.blocks if each.status == "active"}


def _is_pending(standing: AddressStanding) -> bool:
    waiting = standing.unblocking.receipt.waiting if standing.unblocking else []
    return any(agent.status == "online" for agent in waiting)


def _problem(standing: AddressStanding) -> str | None:
    if standing.blocked:
        return (
            f"{standing.value} is still blocked. To let it through whatever is reported, run: "
            f"vedette allow {standing.value} --reason ..."
        )
    if _is_pending(standing):
        return "Some agents have not confirmed yet. Each does when it next reaches fleet."
    return None
