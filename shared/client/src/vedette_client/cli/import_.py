"""`vedette import`"""

from functools import partial
from pathlib import Path

import click

from vedette_client import ApiError
from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, printable, say, warn
from vedette_client.cli.progress import FileProgress
from vedette_client.importing import Send, Totals, import_lines
from vedette_schema.intel import CATEGORIES, Category
from vedette_schema.text import UnreadableFile
from vedette_schema.wire import SEVERITIES, Severity

HEADINGS = ("File", "Received", "New", "Updated", "Protected", "Skipped", "Types")


@click.command("import")
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--source", help="Who vouches for the list.  [default: the file's name]")
@click.option(
    "--category",
    type=click.Choice(CATEGORIES, case_sensitive=False),
    help="What the entries were seen doing.",
)
@click.option(
    "--severity", type=click.Choice(SEVERITIES, case_sensitive=False), help="How harmful they are."
)
@click.option("--confidence", type=click.FloatRange(0, 1), help="How sure the source is.")
def import_(
    paths: tuple[str, ...],
    source: str | None,
    category: Category | None,
    severity: Severity | None,
    confidence: float | None,
) -> None:
    """Import lists of indicators, one a line.

    A FILE may be gzipped, and - is standard input. Importing again is safe: it refreshes the
    entries and counts nothing twice.
    """
    files = [(path, Totals()) for path in paths]
    with connect() as vedette:
        send = partial(
            vedette.intel.import_file, category=category, severity=severity, confidence=confidence
        )
        try:
            imported = [
                _import_file(path, totals, partial(send, source=source or _name(path)))
                for path, totals in files
            ]
        finally:
            _summarise([(_name(path), totals) for path, totals in files])
    if not all(imported):
        raise SystemExit(1)


def _name(path: str) -> str:
    return "stdin" if path == "-" else printable(Path(path).name)


def _import_file(path: str, totals: Totals, send: Send) -> bool:
    """Whether it went well. A fault in one file leaves the others to be tried."""
    name = _name(path)
    try:
        with click.open_file(path, "rb") as file, FileProgress(name, file) as progress:
            for piece, result in import_lines(progress.lines(), send):
                totals.add(piece, result)
                progress.show(totals.lines)
    except (UnreadableFile, OSError) as error:
        warn(f"Error: {name}: {error}")
        _note_partial(name, totals)
        return False
    except (ApiError, KeyboardInterrupt):
        _note_partial(name, totals)
        raise
    if not totals.received:
        warn(f"Error: {name}: no line holds an indicator")
        return False
    return True


def _note_partial(name: str, totals: Totals) -> None:
    if totals.lines:
        warn(f"{name}: the first {totals.lines:,} lines are in, and importing again is safe")


def _summarise(files: list[tuple[str, Totals]]) -> None:
    if rows := [_row(name, totals) for name, totals in files if totals.lines]:
        print_table(HEADINGS, rows)
    for name, totals in files:
        for problem in totals.problems:
            say(f"{name}:{problem.line}: {problem.cause}")
        if (unshown := totals.skipped - len(totals.problems)) > 0:
            say(f"{name}: {unshown:,} more skipped")
        for warning in totals.warnings:
            say(f"{name}: {warning}")


def _row(name: str, totals: Totals) -> tuple[str | int, ...]:
    types = ", ".join(f"{count:,} {kind}" for kind, count in (+totals.by_type).most_common())
    counts = (totals.received, totals.new, totals.updated, totals.protected, totals.skipped)
    return (name, *counts, types)
