"""`vedette keys`"""

from typing import get_args

import click

from vedette_client.cli.confirmation import confirm, yes_option
from vedette_client.cli.connect import connect
from vedette_client.cli.lists import (
    ListingGroup,
    Row,
    json_option,
    org_filter,
    org_option,
    print_json,
    print_list,
)
from vedette_client.cli.output import Failure, say, warn
from vedette_client.cli.times import ending, from_now, local
from vedette_schema.access import KEY_ROLES, KeyRole
from vedette_schema.account import Key, NewKey
from vedette_schema.markings import FeedTlp

HEADINGS = ("Name", "Role", "Key", "Created", "Expires", "Max TLP")


@click.group(cls=ListingGroup)
def keys() -> None:
    """List, create and revoke API keys, which are good on all three services."""


@keys.command("list")
@org_filter
@json_option
def list_(org: str | None, as_json: bool) -> None:
    """List the live keys."""
    with connect() as vedette:
        empty = "There is no key. `vedette keys create` makes one."
        print_list(vedette.account.list_keys(org_id=org), as_json, HEADINGS, _row, empty)


@keys.command()
@click.argument("name")
@click.option("--role", type=click.Choice(KEY_ROLES), required=True)
@click.option("--expires", metavar="DURATION", help="Such as 24h or 90d.  [default: never]")
@click.option("--max-tlp", type=click.Choice(get_args(FeedTlp)), help="The strictest that it sees.")
@click.option("--rate-limit", type=click.IntRange(1), help="Requests a minute.")
@org_option
@json_option
def create(
    name: str,
    role: KeyRole,
    expires: str | None,
    max_tlp: FeedTlp | None,
    rate_limit: int | None,
    org: str | None,
    as_json: bool,
) -> None:
    """Make one. Standard output has the key alone, which is never shown again."""
    expires_at = None if expires is None else from_now(expires, "--expires")
    with connect() as vedette:
        made = vedette.account.create_key(NewKey(name, role, expires_at, rate_limit, org, max_tlp))
    if as_json:
        print_json(made)
    else:
        until = f", until {local(made.expires_at)}" if made.expires_at else ""
        warn(f"Made the {made.role} key {made.name} for {made.org_id}{until}. It is shown once:")
        say(made.key)


@keys.command()
@click.argument("name")
@org_filter
@yes_option
def revoke(name: str, org: str | None, yes: bool) -> None:
    """End one, by its name or id, and the keys of viewer or above that it made."""
    with connect() as vedette:
        key = _find(list(vedette.account.list_keys(org_id=org)), name)
        confirm(f"Revoke the {key.role} key {key.name} of {key.org_id}?", yes)
        vedette.account.revoke_key(key.id)
    say(f"Revoked the {key.role} key {key.name}.")


def _find(live: list[Key], name: str) -> Key:
    found = [each for each in live if each.id == name] or [e for e in live if e.name == name]
    if len(found) == 1:
        return found[0]
    for each in found:
        warn(f"{each.id}  {each.hint}  {each.role} of {each.org_id}, {local(each.created_at)}")
    if found:
        raise Failure(f"{name} is ambiguous: {len(found)} keys have that name. Give one's id.")
    # It is not repeated, in case it is the key itself.
    raise Failure("No live key has that name or id. `vedette keys` lists them.")


def _row(key: Key) -> Row:
    return key.name, key.role, key.hint, local(key.created_at), ending(key.expires_at), key.max_tlp
