"""`parked list|retry`."""

from typing import Any

import click

from vedette_runtime.cli.context import in_transaction
from vedette_runtime.events import store
from vedette_runtime.service import Service


@click.group()
def parked() -> None:
    """Events of other services that kept failing here, and were set aside."""


@parked.command("list")
@click.pass_obj
def list_parked(service: Service[Any]) -> None:
    """Show each one with its error."""
    for event in in_transaction(service, store.list_parked):
        click.echo(f"{event.id}\t{event.at}\t{event.owner}\t{event.type}\t{event.error}")


@parked.command()
@click.argument("ids", nargs=-1, type=click.IntRange(1, 2**62))
@click.pass_obj
def retry(service: Service[Any], ids: tuple[int, ...]) -> None:
    """Have the running service try these again, or all if none is named."""
    count = in_transaction(service, lambda tx: store.request_retry(tx, list(ids)))
    click.echo(f"{count} marked for a retry.")
