"""`vedette imports`"""

from collections.abc import Iterable

import click

from vedette_client import Vedette
from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, say, warn
from vedette_schema.intel import Import, ImportDetail

HEADINGS = ("Id", "Last run", "By", "Source", "TLP", "Values", "New", "Name")


@click.group(invoke_without_command=True)
@click.pass_context
def imports(context: click.Context) -> None:
    """List, show or undo imports."""
    if context.invoked_subcommand is None:
        with connect() as vedette:
            _print_imports(vedette.intel.list_imports())


@imports.command()
@click.argument("import_id", metavar="ID")
def show(import_id: str) -> None:
    """Show one, and what undoing it would delist."""
    with connect() as vedette:
        _print_detail(_preview_undo(vedette, import_id))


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


def _print_imports(found: Iterable[Import]) -> None:
    rows = (
        (i.id, str(i.updated_at), i.created_by, i.source, i.tlp, i.values, i.new, i.name)
        for i in found
    )
    print_table(HEADINGS, rows)


def _print_detail(detail: ImportDetail) -> None:
    _print_imports([detail])
    say(f"First run at {detail.created_at}, as {detail.reporter} of {detail.org_id}.")
    say(f"Undoing it delists {detail.would_delist:,}{':' if detail.would_delist else '.'}")
    for value in detail.would_delist_sample:
        say(f"- {value}")
    if (unshown := detail.would_delist - len(detail.would_delist_sample)) > 0:
        say(f"and {unshown:,} more")
