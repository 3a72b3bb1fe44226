"""`vedette blocks` and `vedette block`"""

import heapq
import time
from collections.abc import Iterable
from functools import partial
from typing import get_args

import click

from vedette_client import ApiError
from vedette_client.cli.connect import connect
from vedette_client.cli.hosts import agent_id, agent_option
from vedette_client.cli.lists import (
    Row,
    json_option,
    limit_option,
    newest,
    org_filter,
    org_option,
    print_json,
    print_list,
)
from vedette_client.cli.output import Failure, counted, say, warn
from vedette_client.cli.times import ending, local
from vedette_schema.blocks import Block, BlockScope, BlockStatus, NewBlock

HEADINGS = ("Value", "Status", "On", "Since", "Ends", "By", "Reason")


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also those that ended or were withheld.")
@click.option("--status", type=click.Choice(get_args(BlockStatus)))
@click.option("--scope", type=click.Choice(get_args(BlockScope)))
@click.option("--value", help="Only this address's or range's.")
@agent_option
@org_filter
@limit_option(100)
@json_option
def blocks(
    everything: bool,
    status: BlockStatus | None,
    scope: BlockScope | None,
    value: str | None,
    agent: str | None,
    org: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """List the blocks in force, simulated ones too, newest first."""
    with connect() as vedette:
        host = agent_id(vedette, agent, org)
        find = partial(vedette.blocks.find, scope=scope, value=value, agent_id=host, org_id=org)
        found: Iterable[Block]
        if everything or status:
            found, empty = find(status=status), "No block matches."
        else:
            simulated = filter(_would_hold, find(simulated=True))
            found = heapq.merge(
                find(status="active"), simulated, key=lambda each: each.created_at, reverse=True
            )
            such = "such " if scope or value or agent else ""
            empty = f"No {such}block is in force. --all shows those that ended."
        print_list(newest(found, limit), as_json, HEADINGS, _row, empty)


@click.command()
@click.argument("value")
@click.option("--reason", required=True, help="Why it is blocked.")
@click.option(
    "--for", "duration", default="1h", show_default=True, help="Such as 30m, 7d or permanent."
)
@click.option("--confirm", is_flag=True, help="Mean it, for a very wide range.")
@org_option
@json_option
def block(
    value: str, reason: str, duration: str, confirm: bool, org: str | None, as_json: bool
) -> None:
    """Block an address or a range on all of your hosts. `vedette unblock` ends it.

    The exit status is 1 if the block is withheld, as an allowlisted address's is.
    """
    with connect() as vedette:
        try:
            made = vedette.blocks.add(NewBlock(value, reason, duration, org, confirm))
        except ApiError as error:
            if error.status not in (400, 409):
                raise
            text = error.message.replace('send "confirm": true', "add --confirm")
            raise Failure(text.replace("duration:", "--for:", 1)) from None
    if as_json:
        print_json(made)
    if made.status == "withheld":
        raise Failure(f"{made.value} was not blocked. {made.outcome}")
    if not as_json:
        until = f"until {local(made.expires_at)}" if made.expires_at else "for ever"
        say(f"Blocked {made.value} {until}.")
        if made.receipt and made.receipt.total:
            agents = counted(made.receipt.total, "agent")
            say(f"It is on its way to {agents}. `vedette why {made.value}` shows which enforce it.")
    for warning in made.warnings:
        warn(warning)


def _would_hold(simulated: Block) -> bool:
    ends = simulated.expires_at
    return ends is None or ends.timestamp() > time.time()


def _row(found: Block) -> Row:
    ends = found.ended_at if found.status == "lifted" else found.expires_at
    never_held = found.status == "withheld" and not found.simulated
    return (
        found.value,
        "simulated" if found.simulated else found.status,
        found.hostname if found.scope == "host" else "all hosts",
        local(found.created_at),
        None if never_held else ending(ends),
        f"policy {found.policy_version}" if found.policy_version else found.created_by,
        ". ".join(filter(None, (found.reason, found.outcome))),
    )
