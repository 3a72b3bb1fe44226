"""`vedette imports`"""

import click

from vedette_client import Vedette
from vedette_client.cli.connect import connect
from vedette_client.cli.lists import ListingGroup, Row, json_option, print_json, print_list
from vedette_client.cli.output import print_table, say, warn
from vedette_client.cli.times import local
from vedette_schema.intel import Import, ImportDetail

HEADINGS = ("Id", "Last run", "By", "Source", "TLP", "Values", "New", "Name")


@click.group(cls=ListingGroup)
def imports() -> None:
    """List, show or undo imports."""


@imports.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List them."""
    with connect() as vedette:
        empty = "Nothing has been imported. `vedette import FILE` does that."
        print_list(vedette.intel.list_imports(), as_json, HEADINGS, _row, empty)


@imports.command()
@click.argument("import_id", metavar="ID")
@json_option
def show(import_id: str, as_json: bool) -> None:
    """Show one, and what undoing it would delist."""
    with connect() as vedette:
        (print_json if as_json else _print_detail)(_preview_undo(vedette, import_id))


@imports.command()
@click.argument("import_id", metavar="ID")
def undo(import_id: str) -> None:
    """Take back all that one brought, in every run under its name."""
    with connect() as vedette:
        _print_detail(detail := _preview_undo(vedette, import_id))
        warn(f"Undoing {detail.values:,} values. If this is interrupted, run it again.")
        undone = vedette.intel.undo_import(import_id)
    say(
        f"Undone. Indicators: {undone.indicators:,}; delisted: {undone.delisted:,}; "
        f"listed again: {undone.relisted:,}."
    )


def _preview_undo(vedette: Vedette, import_id: str) -> ImportDetail:
    warn("Finding what undoing it would delist. A large import can take minutes.")
    return vedette.intel.get_import(import_id)


def _row(i: Import) -> Row:
    return i.id, local(i.updated_at), i.created_by, i.source, i.tlp, i.values, i.new, i.name


def _print_detail(detail: ImportDetail) -> None:
    print_table(HEADINGS, [_row(detail)])
    say(f"First run at {local(detail.created_at)}, as {detail.reporter} of {detail.org_id}.")
    say(f"Undoing it delists {detail.would_delist:,}{':' if detail.would_delist else '.'}")
    for value in detail.would_delist_sample:
        say(f"- {value}")
    if (unshown := detail.would_delist - len(detail.would_delist_sample)) > 0:
        say(f"and {unshown:,} more")
