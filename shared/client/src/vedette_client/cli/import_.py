"""`vedette import`"""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from vedette_client import ApiError
from vedette_client.cli.connect import connect
from vedette_client.cli.import_options import import_options
from vedette_client.cli.output import print_table, printable, say, warn
from vedette_client.cli.progress import progress
from vedette_client.import_names import MAX_NAME, import_name
from vedette_client.uploads import seekable
from vedette_schema.intel import ImportResult

HEADINGS = ("File", "Format", "Received", "New", "Updated", "Protected", "Skipped", "Types")
# Refusals that are about one file, not about the caller or the options.
FILE_FAULTS = {"nothing_to_import", "unreadable_file"}
PROBLEMS_SHOWN = 10
PARTLY_STORED = (
    "Part of it may be stored. To take it back: vedette imports undo ID, with the id that "
    "`vedette imports` shows"
)


@click.command("import")
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--source", help="Who vouches for the list.  [default: the file's name]")
@import_options
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and store nothing.")
@click.option("--name", help="The import to add to.  [default: this host and the file's path]")
def import_(
    paths: tuple[str, ...], source: str | None, dry_run: bool, name: str | None, **options: Any
) -> None:
    """Import indicators from lists, spreadsheets, JSON, STIX, MISP or reports, also PDF or HTML.

    A FILE may be gzipped or a ZIP archive, and - is standard input. Importing again is safe: it
    refreshes the entries and counts nothing twice. `vedette imports undo` takes a file back.
    """
    # An unset shell variable must not put the file in an import that nobody meant.
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise click.BadParameter(f"takes 1 to {MAX_NAME} characters of text", param_hint="--name")
    results: list[tuple[str, ImportResult]] = []
    with connect() as vedette:
        try:
            for path in paths:
                label = "stdin" if path == "-" else printable(Path(path).name)
                named = name or import_name(path)
                with (
                    _explaining_failure(label, dry_run),
                    click.open_file(path, "rb") as given,
                    seekable(given) as file,
                    progress(label, file, vedette.intel, named),
                ):
                    result = vedette.intel.import_file(
                        file, source=source or label, name=named, dry_run=dry_run, **options
                    )
                    results.append((label, result))
        except KeyboardInterrupt:
            _summarise(results)
            # Dying of the signal, unlike an exit status, also stops a shell's loop.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        finally:
            _summarise(results)
    if len(results) < len(paths):
        raise SystemExit(1)


@contextmanager
def _explaining_failure(label: str, dry_run: bool) -> Iterator[None]:
    """A fault in one file is reported, and leaves the others to be tried."""
    try:
        yield
    except KeyboardInterrupt:
        warn(f"{label}: interrupted. {'Nothing was stored.' if dry_run else PARTLY_STORED}")
        raise
    except (OSError, ApiError) as error:
        if isinstance(error, ApiError) and error.code not in FILE_FAULTS and error.status != 413:
            raise
        warn(f"Error: {label}: {error}")


def _summarise(results: list[tuple[str, ImportResult]]) -> None:
    if results:
        print_table(HEADINGS, [_row(label, result) for label, result in results])
    for label, result in results:
        problems = result.problems[:PROBLEMS_SHOWN]
        for problem in problems:
            say(f"{label}:{problem.line}: {problem.cause}")
        for count, meaning in (
            (result.skipped - len(problems), "more skipped"),
            (result.noted, "noted as context, and not listed"),
            (result.withdrawn, "withdrawn by the publisher"),
        ):
            if count:
                say(f"{label}: {count:,} {meaning}")
        # Warnings that are counts go with the counts above.
        for warning in sorted(result.warnings, key=lambda text: not text[:1].isdigit()):
            say(f"{label}: {warning}")
        if result.id:
            say(f"{label}: to undo this import: vedette imports undo {result.id}")
    for label, result in results:
        if result.sample:
            _show_sample(label, result)


def _show_sample(label: str, result: ImportResult) -> None:
    is_all = len(result.sample) == result.received + result.noted
    which = "its values" if is_all else f"its first {len(result.sample)} values"
    origin = f", read from {', '.join(result.fields)}" if result.fields else ""
    click.echo()
    say(f"{label}: {which}{origin}")
    rows = [(each.type, "yes" if each.listed else "no", each.value) for each in result.sample]
    print_table(("Type", "Listed", "Value"), rows)


def _row(label: str, result: ImportResult) -> tuple[str | int, ...]:
    types = ", ".join(f"{n:,} {kind}" for kind, n in Counter(result.by_type).most_common())
    counts = (result.received, result.new, result.updated, result.protected, result.skipped)
    return (label, result.format, *counts, types)
