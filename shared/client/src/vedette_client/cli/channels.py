"""`vedette channels`"""

import sys
from typing import get_args
from urllib.parse import urlsplit

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.lists import (
    ListingGroup,
    Row,
    json_option,
    limit_option,
    newest,
    org_filter,
    print_json,
    print_list,
)
from vedette_client.cli.output import Failure, say
from vedette_client.client import Vedette
from vedette_schema.channels import Channel, ChannelKind, Delivery, DeliveryStatus, NewChannel

# What somebody who names no events would want to be woken for.
USUAL_EVENTS = ("suspicious_sign_in", "approval_requested", "exposure_found", "agent_offline")
org_option = click.option("--org", help="For an operator: the channel's organisation.")


@click.group(cls=ListingGroup)
def channels() -> None:
    """List, add, test or remove the webhooks, Slack channels and addresses that are told."""


@channels.command("list")
@org_filter
@json_option
def list_(org: str | None, as_json: bool) -> None:
    """List them, with the error of any that is failing."""
    with connect() as vedette:
        found = vedette.channels.all(org_id=org)
    headings = ("Id", "Name", "Kind", "Target", "Events", "Error")
    print_list(found, as_json, headings, _row, "No channels. `vedette channels add` adds one.")


@channels.command()
@click.argument("name")
@click.argument("destination")
@click.option(
    "--type", "kind", type=click.Choice(get_args(ChannelKind)), help="[default: by DESTINATION]"
)
@click.option(
    "--event",
    "events",
    multiple=True,
    metavar="TYPE",
    help=f"Repeat it, or use commas. `none` is only alerts.  [default: {', '.join(USUAL_EVENTS)}]",
)
@org_option
@json_option
def add(
    name: str,
    destination: str,
    kind: ChannelKind | None,
    events: tuple[str, ...],
    org: str | None,
    as_json: bool,
) -> None:
    """Add one. DESTINATION is a URL or an e-mail address, or - to read it from standard input."""
    if destination == "-":
        destination = sys.stdin.read().lstrip("\ufeff")
    destination = destination.strip()
    named = ",".join(events or USUAL_EVENTS).replace(",", " ").split()
    wanted = [each for each in named if each != "none"]
    with connect() as vedette:
        new = NewChannel(name, destination, kind or _kind_of(destination), wanted, org)
        made = vedette.channels.create(new)
    if as_json:
        print_json(made)
        return
    told = ", ".join([*made.events, "the alerts whose rules name it"])
    say(f'Added the {made.kind} channel "{made.name}". It gets {told}.')
    if made.secret:
        say(f"Its secret, which is shown only now: {made.secret}")
    say("Try it with `vedette channels test`.")


@channels.command()
@click.argument("name")
@org_option
def remove(name: str, org: str | None) -> None:
    """Delete one, with its log and whatever it has not yet been sent."""
    with connect() as vedette:
        channel = _find(vedette, name, org)
        vedette.channels.delete(channel.id)
    say(f'Removed "{channel.name}".')


@channels.command()
@click.argument("name")
@org_option
def test(name: str, org: str | None) -> None:
    """Send one a message now. If that fails, exit 1 with the cause."""
    with connect() as vedette:
        channel = _find(vedette, name, org)
        result = vedette.channels.test(channel.id)
    if not result.delivered:
        raise Failure(f'The test of "{channel.name}" failed. {result.error}')
    receiver = "The mail server" if channel.kind == "email" else channel.target
    say(f'{receiver} accepted a test message for "{channel.name}".')


@channels.command()
@click.argument("name")
@click.option("--status", type=click.Choice(get_args(DeliveryStatus)))
@limit_option(100)
@org_option
@json_option
def deliveries(
    name: str, status: DeliveryStatus | None, limit: int, org: str | None, as_json: bool
) -> None:
    """List what one was sent or is waiting for, newest first."""
    with connect() as vedette:
        log = vedette.channels.deliveries(_find(vedette, name, org).id, status=status)
        headings = ("At", "Status", "Attempts", "Message", "Error")
        print_list(newest(log, limit), as_json, headings, _delivery_row, "No deliveries.")


def _kind_of(destination: str) -> ChannelKind:
    if "://" not in destination and "@" in destination:
        return "email"
    try:
        host = urlsplit(destination).hostname
    except ValueError:  # fleet says what is wrong with it
        host = None
    return "slack" if host == "hooks.slack.com" else "webhook"


def _find(vedette: Vedette, name: str, org: str | None) -> Channel:
    found = [each for each in vedette.channels.all(org_id=org) if name in (each.id, each.name)]
    if not found:
        raise Failure(f'No channel is named "{name}". `vedette channels` lists them.')
    if len(found) > 1:
        orgs = ", ".join(each.org_id for each in found)
        raise Failure(f'Several organisations have a channel "{name}". Give --org, one of: {orgs}')
    return found[0]


def _delivery_row(sent: Delivery) -> Row:
    return str(sent.created_at), sent.status, sent.attempts, sent.text or sent.event, sent.error


def _row(channel: Channel) -> Row:
    events = ",".join(channel.events)
    return channel.id, channel.name, channel.kind, channel.target, events, channel.error
