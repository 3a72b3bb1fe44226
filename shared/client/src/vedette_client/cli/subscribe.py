"""`vedette subscribe` and `vedette subscriptions`"""

import time
from typing import IO, Any

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.import_options import import_options
from vedette_client.cli.lists import ListingGroup, Row, json_option, print_list
from vedette_client.cli.output import say
from vedette_client.cli.times import local
from vedette_client.client import Vedette
from vedette_schema.subscriptions import NewSubscription, SecretHeader, Subscription


@click.command()
@click.argument("url")
@click.option("--every", "interval_minutes", type=int, default=60, help="Minutes.  [default: 60]")
@click.option("--header-file", type=click.File(), help='Holds a secret header, as "Name: value".')
@click.option("--source", help="[default: the host]")
@import_options
def subscribe(url: str, header_file: IO[str] | None, **options: Any) -> None:
    """Have intel follow a file, TAXII collection or change feed, and wait for the first fetch."""
    header = None
    if header_file:
        name, colon, value = header_file.read().strip().lstrip("\ufeff").partition(":")
        if not colon:
            raise click.BadParameter('expected "Name: value"', param_hint="--header-file")
        header = SecretHeader(name.strip(), value.strip())
    with connect() as vedette:
        _show_when_fetched(
            vedette, vedette.subscriptions.create(NewSubscription(url, header=header, **options))
        )


@click.group(cls=ListingGroup)
def subscriptions() -> None:
    """List, refresh or remove subscriptions."""


@subscriptions.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List them, with the error of each that is failing."""
    with connect() as vedette:
        _show(vedette.subscriptions.all(), as_json)


@subscriptions.command()
@click.argument("subscription_id", metavar="ID")
@click.option("--force", is_flag=True, help="Accept a file that has shrunk or changed its format.")
def refresh(subscription_id: str, force: bool) -> None:
    """Fetch one now."""
    with connect() as vedette:
        _show_when_fetched(vedette, vedette.subscriptions.refresh(subscription_id, force=force))


@subscriptions.command()
@click.argument("subscription_id", metavar="ID")
def remove(subscription_id: str) -> None:
    """End one, and delete its evidence."""
    with connect() as vedette:
        result = vedette.subscriptions.delete(subscription_id)
    say(f"Removed. {result.delisted:,} indicators left the lists.")


def _show_when_fetched(vedette: Vedette, subscription: Subscription) -> None:
    while subscription.status == "pending":
        time.sleep(0.25)
        subscription = vedette.subscriptions.get(subscription.id)
    _show([subscription])
    if subscription.error:
        raise SystemExit(1)


def _show(found: list[Subscription], as_json: bool = False) -> None:
    empty = "There is no subscription. `vedette subscribe URL` makes one."
    print_list(found, as_json, ("Id", "Source", "Status", "Entries", "Checked"), _row, empty)
    for each in found:
        if each.error and not as_json:
            say(f"{each.id}: {each.error}")


def _row(each: Subscription) -> Row:
    checked = local(each.checked_at) if each.checked_at else None
    return each.id, each.options.source, each.status, each.entries, checked
