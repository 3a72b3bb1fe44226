"""`keys create|list|revoke`."""

from datetime import timedelta
from typing import Any, get_args

import click
import msgspec

from vedette_runtime.access import store, tokens
from vedette_runtime.audit import store as audit
from vedette_runtime.cli.context import in_transaction
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.decoding.lenient import describe, scrub
from vedette_runtime.errors import NotFound
from vedette_runtime.service import Service
from vedette_schema.access import DEFAULT_ORG, KEY_ROLES, KeyRole
from vedette_schema.markings import FeedTlp
from vedette_schema.wire import Name


def _name(context: click.Context, option: click.Parameter, text: str) -> str:
    try:
        return msgspec.convert(scrub(text), Name)
    except msgspec.ValidationError as error:
        raise click.BadParameter(describe(error)) from None


@click.group()
def keys() -> None:
    """Manage API keys. Account's work on every service; another service's only on itself."""


@keys.command()
@click.option("--name", required=True, callback=_name, help="What the key is for.")
@click.option("--role", required=True, type=click.Choice(KEY_ROLES))
@click.option(
    "--org", default=DEFAULT_ORG, callback=_name, show_default=True, help="Its organisation."
)
@click.option(
    "--rate-limit", type=click.IntRange(1, 10**9), help="Requests a minute in each class."
)
@click.option("--days", type=click.IntRange(1, 36_500), help="Let it expire after this many days.")
@click.option(
    "--max-tlp",
    type=click.Choice(get_args(FeedTlp), case_sensitive=False),
    help="The strictest marking that it sees.  [default: clear for feed and reporter keys]",
)
@click.pass_obj
def create(
    service: Service[Any],
    name: str,
    role: KeyRole,
    org: str,
    rate_limit: int | None,
    days: int | None,
    max_tlp: FeedTlp | None,
) -> None:
    """Make a key and print it. It is not shown again."""

    async def work(tx: Transaction) -> str:
        token, key = tokens.mint(
            "key",
            org_id=org,
            role=role,
            name=name,
            now=tx.now,
            rate_limit=rate_limit,
            expires_at=tx.now + timedelta(days=days) if days else None,
            max_tlp=max_tlp,
        )
        await service.keys.grant(tx, key)
        note = f"{key.id}: {role} key {name}" + (f", up to TLP {max_tlp}" if max_tlp else "")
        audit.record(tx, audit.command_line(org), "create", "keys", note)
        return token

    click.echo(in_transaction(service, work))


@keys.command("list")
@click.pass_obj
def list_keys(service: Service[Any]) -> None:
    """List the keys that this service made."""
    for key in in_transaction(service, store.local_keys):
        expiry = key.expires_at or "never"
        role = f"{key.role} up to TLP {key.max_tlp}" if key.max_tlp else key.role
        click.echo(f"{key.id}\t{key.hint}\t{role}\t{key.org_id}\texpires {expiry}\t{key.name}")


@keys.command()
@click.argument("key_id", metavar="ID")
@click.pass_obj
def revoke(service: Service[Any], key_id: str) -> None:
    """End a key, named by its id in `keys list`."""

    async def work(tx: Transaction) -> None:
        key = next((key for key in await store.local_keys(tx) if key.id == key_id), None)
        if key is None:
            raise NotFound("This service made no key with that id. See `keys list`.")
        await service.keys.revoke(tx, key)
        audit.record(tx, audit.command_line(key.org_id), "delete", "keys", key.id)

    in_transaction(service, work)
    click.echo(f"Revoked {key_id}.")
