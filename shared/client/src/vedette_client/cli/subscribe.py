"""`vedette subscribe` and `vedette subscriptions`"""

import time
from base64 import b64encode
from collections.abc import Callable
from typing import IO, Any

import click
from click.core import ParameterSource

from vedette_client.cli import subscription_tables as tables
from vedette_client.cli.connect import connect
from vedette_client.cli.import_options import import_options
from vedette_client.cli.lists import ListingGroup, json_option
from vedette_client.cli.output import Failure, say, warn
from vedette_client.client import Vedette
from vedette_client.known_feeds import KNOWN_FEEDS
from vedette_schema.subscriptions import (
    NewSubscription,
    SecretHeader,
    Subscription,
    SubscriptionChange,
)

_Command = Callable[..., None]
_UNSETTABLE = ("category", "severity", "confidence", "campaign", "format", "dates", "credentials")
_SECRET_FILE = click.File(encoding="utf-8-sig", errors="replace")
_OPTIONS = (
    click.option("--every", "interval_minutes", type=int, help="Minutes between fetches."),
    click.option("--header-file", type=_SECRET_FILE, help='Holds a secret, as "Name: value".'),
    click.option("--user", help="Sign in with this name, and a password that is asked for."),
    click.option("--password-file", type=_SECRET_FILE, help="Holds the password of --user."),
    click.option("--source", help="The name that its entries bear."),
    import_options,
)
_which = click.argument("which", metavar="ID|SOURCE")


def _subscription_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("url", metavar="URL|NAME", required=False)
@click.option("--list", "lists", is_flag=True, help="List the feeds that can be named, and stop.")
@_subscription_options
def subscribe(url: str | None, lists: bool, **options: Any) -> None:
    """Have intel follow a file, MISP feed, TAXII collection or change feed.

    It waits for the first fetch. By default a URL is fetched every 60 minutes, and its source is
    its host.
    """
    if lists == (url is not None):
        raise click.UsageError("Give a URL, a feed's name, or --list.")
    if url is None:
        tables.print_known_feeds()
        return
    defaults: dict[str, Any] = {"url": url}
    if feed := KNOWN_FEEDS.get(url.lower()):
        say(tables.terms(feed))
        settings = ("url", "interval_minutes", "category", "severity")
        defaults = {name: getattr(feed, name) for name in settings} | {"source": feed.name}
    elif "://" not in url:
        raise click.UsageError(
            "Expected an address that begins with http:// or https://, or a name from --list."
        )
    wanted = NewSubscription(**defaults | _given(options))
    with connect() as vedette:
        _show_when_fetched(vedette, vedette.subscriptions.create(wanted))


@click.group(cls=ListingGroup)
def subscriptions() -> None:
    """Compare, refresh, pause, edit or remove subscriptions."""


@subscriptions.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List them, with their health and what each adds to the others."""
    with connect() as vedette:
        tables.print_compared(vedette.subscriptions.all(compare=True), as_json)


@subscriptions.command()
@_which
@click.option("--force", is_flag=True, help="Accept a file that has shrunk or changed its format.")
def refresh(which: str, force: bool) -> None:
    """Fetch one now."""
    with connect() as vedette:
        due = vedette.subscriptions.refresh(_id(vedette, which), force=force)
        _show_when_fetched(vedette, due)


@subscriptions.command()
@_which
def pause(which: str) -> None:
    """Stop fetching one. Its entries stay, and fade with age."""
    with connect() as vedette:
        vedette.subscriptions.update(_id(vedette, which), SubscriptionChange(paused=True))
    say("Paused. Its entries stay, and fade with age.")


@subscriptions.command()
@_which
def resume(which: str) -> None:
    """Fetch a paused one again."""
    _update(which, SubscriptionChange(paused=False))


@subscriptions.command()
@_which
@click.option("--url", help="The source's new address.")
@click.option("--unset", multiple=True, type=click.Choice(_UNSETTABLE), help="Remove a setting.")
@_subscription_options
def edit(which: str, unset: tuple[str, ...], **options: Any) -> None:
    """Change the settings that are given, and apply them to its entries."""
    removed: dict[str, Any] = {"header" if each == "credentials" else each: None for each in unset}
    if not (changes := removed | _given(options)):
        raise click.UsageError("Give at least one setting to change.")
    _update(which, SubscriptionChange(**changes))


@subscriptions.command()
@_which
def remove(which: str) -> None:
    """End one, and delete its evidence."""
    with connect() as vedette:
        result = vedette.subscriptions.delete(_id(vedette, which))
    say(f"Removed. {result.delisted:,} indicators left the lists.")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, as the API's fields."""
    origin = click.get_current_context().get_parameter_source
    given = {
        name: each for name, each in options.items() if origin(name) != ParameterSource.DEFAULT
    }
    secrets = (given.pop(name, None) for name in ("header_file", "user", "password_file"))
    return given | {"header": header} if (header := _header(*secrets)) else given


def _header(
    header_file: IO[str] | None, user: str | None, password_file: IO[str] | None
) -> SecretHeader | None:
    if header_file and user is not None:
        raise click.UsageError("Give --header-file or --user, not both.")
    if password_file and user is None:
        raise click.UsageError("--password-file needs --user.")
    if header_file:
        name, colon, value = header_file.read().strip().partition(":")
        if not colon:
            raise click.BadParameter('expected "Name: value"', param_hint="--header-file")
        return SecretHeader(name.strip(), value.strip())
    if user is None:
        return None
    if ":" in user:
        raise click.BadParameter("expected a name alone, with no colon", param_hint="--user")
    if password_file:
        password = password_file.read().rstrip("\r\n")
    else:
        password = click.prompt("Password", hide_input=True, err=True)
    pair = f"{user}:{password}".encode(errors="surrogateescape")
    return SecretHeader("Authorization", f"Basic {b64encode(pair).decode()}")


def _id(vedette: Vedette, which: str) -> str:
    found = [each.id for each in vedette.subscriptions.all() if each.options.source == which]
    if len(found) > 1:
        raise Failure(f"Several subscriptions have that source. Give one of {', '.join(found)}.")
    return found[0] if found else which


def _update(which: str, change: SubscriptionChange) -> None:
    with connect() as vedette:
        _show_when_fetched(vedette, vedette.subscriptions.update(_id(vedette, which), change))


def _show_when_fetched(vedette: Vedette, subscription: Subscription) -> None:
    while subscription.status == "pending":
        time.sleep(0.25)
        subscription = vedette.subscriptions.get(subscription.id)
    tables.print_one(subscription)
    if subscription.error and not subscription.paused:
        warn(f"It is tried again until you run: vedette subscriptions remove {subscription.id}")
        raise SystemExit(1)
