"""`vedette airgap`"""

import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO, get_args

import click
import httpx

from vedette_client.cli.connect import connect
from vedette_client.cli.output import say, warn
from vedette_client.connection import unwrap
from vedette_client.errors import ApiError
from vedette_client.uploads import FileBody, seekable
from vedette_schema import signing, wire
from vedette_schema.airgap import MEDIA_TYPE, AirgapStatus, BundleHead, Imported, NewBundle
from vedette_schema.markings import FeedTlp

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def airgap() -> None:
    """Carry signed intelligence to a Vedette that has no network."""


@airgap.command()
@click.argument("file", type=_NEW_FILE)
def keygen(file: Path) -> None:
    """Write a new private key to FILE, and print the setting for each side."""
    key = secrets.token_bytes(32)
    with _created(file, 0o600) as output:
        output.write(f"{key.hex()}\n".encode())
    say(f"Outside: VEDETTE_AIRGAP_SIGNING_KEY_FILE={file.resolve()}")
    say(f"Inside:  VEDETTE_AIRGAP_TRUSTED_KEYS={signing.public_key(key)}")


@airgap.command()
@click.argument("file", type=_NEW_FILE)
@click.option(
    "--since",
    type=click.IntRange(min=1),
    metavar="NUMBER",
    help="Only what changed after this bundle, which is the last that the other side imported.",
)
@click.option(
    "--max-tlp",
    type=click.Choice(get_args(FeedTlp)),
    default="clear",
    show_default=True,
    help="Add your organisation's marked indicators, up to this marking. FILE is not encrypted.",
)
def export(file: Path, since: int | None, max_tlp: FeedTlp) -> None:
    """Write a signed bundle of indicators, campaigns and rules to FILE."""
    with _created(file, 0o666) as output, connect() as vedette:
        response = vedette.connection("intel").send(
            "POST",
            "/api/airgap/export",
            repeat="never",
            body=NewBundle(since, max_tlp),
            stream=True,
            patient=True,
        )
        try:
            with closing(response):
                output.writelines(response.iter_bytes())
        except httpx.RequestError as error:
            raise ApiError.unreachable(error) from error
    with file.open("rb") as lines:
        _signature, _format, head = (lines.readline() for _ in range(3))
    say(f"Exported {_described(wire.decode(head, BundleHead))}")


@airgap.command("import")
@click.argument("file", type=click.File("rb"))
def import_(file: BinaryIO) -> None:
    """Check a bundle and take it in. Repeat an import that was interrupted."""
    with connect() as vedette, seekable(file) as content:
        body = FileBody(content)
        response = vedette.connection("intel").send(
            "POST",
            "/api/airgap/import",
            repeat="never",
            body=body,
            headers={"Content-Type": MEDIA_TYPE, "Content-Length": str(len(body))},
            patient=True,
        )
        result = unwrap(response, Imported)
    say(f"Imported {_described(result.bundle)}")
    say(f"Indicators retracted: {result.retracted:,}")
    for warning in result.warnings:
        warn(warning)


@airgap.command()
def status() -> None:
    """Show how old the imported data is, and the latest bundles."""
    with connect() as vedette:
        found = vedette.connection("intel").get("/api/airgap/status", AirgapStatus)
    if found.imported and (found.age_seconds or 0) < 0:
        say(f"The data's age is unknown: it is dated {found.imported.created_at}.")
        say("That is in the future, so check the clocks on both sides.")
    elif found.imported and found.age_seconds is not None:
        hours, minutes = divmod(found.age_seconds // 60, 60)
        say(f"The data is {hours // 24} d {hours % 24} h {minutes} min old.")
        say(f"Last imported: {_described(found.imported)}")
    else:
        say("No bundle has been imported.")
    if found.unfinished:
        say(f"The import of bundle {found.unfinished.number} is running, or must be repeated.")
    if found.exported:
        say(f"Last exported: {_described(found.exported)}")
    if found.public_key:
        say(f"Signs as: {found.public_key}")
    for key in found.trusted_keys:
        say(f"Trusts: {key}")


def _described(head: BundleHead) -> str:
    extent = f"since {head.since}" if head.since else "whole"
    marked = f", marked {head.marked:,} (up to {head.max_tlp})" if head.max_tlp != "clear" else ""
    return (
        f"bundle {head.number} ({extent}) of {head.created_at}: indicators {head.indicators:,}, "
        f"campaigns {head.campaigns:,}, rules {head.rules:,}, removals {head.removals:,}{marked}"
    )


@contextmanager
def _created(file: Path, mode: int) -> Iterator[BinaryIO]:
    """Open a file that must not exist yet, and delete it again if the work fails."""
    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            with os.fdopen(descriptor, "wb") as output:
                yield output
        except BaseException:
            file.unlink()
            raise
    except OSError as error:
        raise click.ClickException(f"Cannot write {file}: {error.strerror}.") from None
