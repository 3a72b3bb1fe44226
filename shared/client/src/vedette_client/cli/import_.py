"""`vedette import`"""

import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, get_args

import click

from vedette_client import ApiError, Vedette
from vedette_client.cli.connect import connect
from vedette_client.cli.output import print_table, printable, say, warn
from vedette_client.cli.progress import FileProgress
from vedette_client.import_names import MAX_NAME, import_name
from vedette_client.importing import Totals, import_pieces
from vedette_client.pieces import CUT_FORMATS, Piece, pieces
from vedette_schema import formats
from vedette_schema.intel import CATEGORIES, Category, DateOrder, ImportFormat, ImportResult
from vedette_schema.markings import GivenTlp
from vedette_schema.text import FileTooLarge, UnreadableFile
from vedette_schema.wire import SEVERITIES, Severity

HEADINGS = ("File", "Format", "Received", "New", "Updated", "Protected", "Skipped", "Types")
# Refusals that are about one file, not about the caller or the options.
FILE_FAULTS = {"nothing_to_import", "unreadable_file"}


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
@click.option("--campaign", help="The campaign that the entries belong to.")
@click.option(
    "--format",
    type=click.Choice(get_args(ImportFormat), case_sensitive=False),
    help="How to read the files.  [default: recognised from each]",
)
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and store nothing.")
@click.option(
    "--historic/--fresh",
    default=True,
    help="Date evidence by the file's dates, or count it all from now.  [default: historic]",
)
@click.option(
    "--dates",
    type=click.Choice(get_args(DateOrder), case_sensitive=False),
    help="How to read 04/03/2026.  [default: settled from each file]",
)
@click.option(
    "--tlp",
    type=click.Choice(get_args(GivenTlp), case_sensitive=False),
    help="Who may see the entries. It never loosens a file's own marking.",
)
@click.option("--name", help="The import to add to.  [default: this host and the file's path]")
def import_(
    paths: tuple[str, ...],
    source: str | None,
    category: Category | None,
    severity: Severity | None,
    confidence: float | None,
    campaign: str | None,
    format: ImportFormat | None,
    dry_run: bool,
    historic: bool,
    dates: DateOrder | None,
    tlp: GivenTlp | None,
    name: str | None,
) -> None:
    """Import indicators from lists, tables, JSON, STIX, MISP or reports.

    A FILE may be gzipped, and - is standard input. Importing again is safe: it refreshes the
    entries and counts nothing twice. `vedette imports undo` takes a file back.
    """
    # An unset shell variable must not put the file in an import that nobody meant.
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise click.BadParameter(f"takes 1 to {MAX_NAME} characters of text", param_hint="--name")
    files = [(path, Totals()) for path in paths]
    with connect() as vedette:
        send = partial(
            vedette.intel.import_file,
            category=category,
            severity=severity,
            confidence=confidence,
            campaign=campaign,
            dry_run=dry_run,
            historic=historic,
            dates=dates,
            tlp=tlp,
        )
        imported, interrupted = [], False
        try:
            for path, totals in files:
                named = partial(send, source=source or _name(path), name=name or import_name(path))
                imported.append(_import_file(path, format, totals, named, dry_run))
                _count_once(vedette, totals)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            _summarise([(_name(path), totals) for path, totals in files])
    if interrupted:
        _hang_up()
    if not all(imported):
        raise SystemExit(1)


def _hang_up() -> None:
    """Die of the signal. A plain exit would wait for the threads whose pieces intel is storing."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def _name(path: str) -> str:
    return "stdin" if path == "-" else printable(Path(path).name)


def _import_file(
    path: str,
    given: ImportFormat | None,
    totals: Totals,
    send: Callable[..., ImportResult],
    dry_run: bool,
) -> bool:
    """Whether it went well. A fault in one file leaves the others to be tried."""
    name = _name(path)
    try:
        with _opened(path) as file, FileProgress(name, file) as progress:
            _send_file(progress, given, totals, send)
    except (UnreadableFile, formats.WebPage, OSError, ApiError, KeyboardInterrupt) as error:
        if totals.lines and not dry_run:
            warn(f"{name}: the first {totals.lines:,} lines are in, and importing again is safe")
        if isinstance(error, KeyboardInterrupt):
            warn(f"{name}: interrupted. {_what_remains(totals, dry_run)}")
        if _stops_the_command(error):
            raise
        warn(f"Error: {name}: {error}")
        return False
    if not (totals.received or totals.noted or totals.withdrawn):
        warn(f"Error: {name}: no line holds an indicator")
        return False
    return True


def _what_remains(totals: Totals, dry_run: bool) -> str:
    if dry_run:
        return "Nothing was stored."
    # Its id comes with the first answer.
    undo = totals.id or "ID, with the id that `vedette imports` shows"
    return f"Part of it may be stored. To take it back: vedette imports undo {undo}"


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    """A pipe is copied to disk, because the file is read twice."""
    with click.open_file(path, "rb") as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


def _send_file(
    file: FileProgress,
    given: ImportFormat | None,
    totals: Totals,
    send: Callable[..., ImportResult],
) -> None:
    format = _format(file, given)
    if format not in CUT_FORMATS:
        totals.add(Piece(0, []), send(file.content(), format=given))
        return
    totals.format = format
    # A TLP banner on the last line holds for the first piece too, so nothing is sent before this.
    whole = file.survey(format)
    for piece, result in import_pieces(
        pieces(file.lines(), format, whole), partial(send, format=format)
    ):
        totals.add(piece, result)
        file.show(totals.lines)


def _format(file: FileProgress, given: ImportFormat | None) -> ImportFormat:
    try:
        head = file.head()
    except FileTooLarge:
        # A JSON document may be one very long line. Intel is the judge of that.
        return "json"
    formats.refuse_web_page(head)
    return given or formats.detect(head)


def _count_once(vedette: Vedette, totals: Totals) -> None:
    """Only intel knows which values recur across pieces. Not every key may ask it."""
    if totals.id and totals.pieces > 1 and totals.updated:
        with suppress(ApiError):
            stored = (each for each in vedette.intel.list_imports() if each.id == totals.id)
            if found := next(stored, None):
                totals.count_once(found.values)


def _stops_the_command(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.code not in FILE_FAULTS and error.status != 413
    return isinstance(error, KeyboardInterrupt)


def _summarise(files: list[tuple[str, Totals]]) -> None:
    if rows := [_row(name, totals) for name, totals in files if totals.pieces]:
        print_table(HEADINGS, rows)
    for name, totals in files:
        for problem in totals.problems:
            say(f"{name}:{problem.line}: {problem.cause}")
        if (unshown := totals.skipped - len(totals.problems)) > 0:
            say(f"{name}: {unshown:,} more skipped")
        if totals.pieces > 1 and len(+totals.by_type) > 1:
            say(f"{name}: Types counts an indicator again if it recurs in a later piece")
        warnings = totals.warnings.merged(totals.received, totals.repeats)
        for remark in (*_unlisted(totals), *warnings):
            say(f"{name}: {remark}")
        if totals.id:
            say(f"{name}: to undo this import: vedette imports undo {totals.id}")


def _unlisted(totals: Totals) -> list[str]:
    counts = (
        (totals.noted, "noted as context, and not listed"),
        (totals.withdrawn, "withdrawn by the publisher"),
    )
    return [f"{count:,} {meaning}" for count, meaning in counts if count]


def _row(name: str, totals: Totals) -> tuple[str | int, ...]:
    types = ", ".join(f"{count:,} {kind}" for kind, count in (+totals.by_type).most_common())
    counts = (totals.received, totals.new, totals.updated, totals.protected, totals.skipped)
    return (name, totals.format, *counts, types)
