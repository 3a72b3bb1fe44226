"""`vedette scan`"""

import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import cast

import click

from vedette_client.cli.connect import connect
from vedette_client.cli.lists import json_line, json_option
from vedette_client.cli.output import printable, warn
from vedette_client.scanning import logs
from vedette_client.scanning.matcher import Matcher
from vedette_client.scanning.watchlist import Match, Watchlist
from vedette_schema.wire import Wire

_NO_MATCH, _TROUBLE = 1, 2


class MatchedLine(Wire):
    file: str
    line: int
    text: str
    matches: list[Match]


@click.command()
@click.argument(
    "files", metavar="[FILE]...", nargs=-1, type=click.Path(allow_dash=True, readable=False)
)
@json_option
def scan(files: tuple[str, ...], as_json: bool) -> None:
    """Print the lines of logs that hold a listed value.

    A FILE is text, which may be packed with gzip, bzip2 or xz. With none, or -, standard input is
    read. The blocklists are downloaded and matched here, so nothing of a log is sent.

    The exit status is 0 if a line matched, 1 if none did, and 2 after any error.
    """
    matcher, written = Matcher(_watchlist()), json_line if as_json else _for_people
    matched = failed = False
    for name in files or ("-",):
        try:
            for lines in _matched_lines(matcher, name):
                matched = True
                click.echo("\n".join(map(written, lines)))
        except logs.UnreadableLog as error:
            failed = True
            warn(f"Error: {name} {error}")
    if failed or not matched:
        raise SystemExit(_TROUBLE if failed else _NO_MATCH)


def _watchlist() -> Watchlist:
    try:
        with connect() as vedette:
            watchlist = Watchlist.download(vedette.intel)
    except click.ClickException as error:
        # Its own status, 1, would tell a script that the logs are clean.
        error.show()
        raise SystemExit(_TROUBLE) from None
    if not len(watchlist):
        warn("Nothing is listed, so no line can match.")
    return watchlist


def _matched_lines(matcher: Matcher, name: str) -> Iterator[list[MatchedLine]]:
    try:
        opened = nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb")  # noqa: SIM115
    except OSError as error:
        raise logs.UnreadableLog(f"cannot be opened: {error.strerror}") from None
    shown, first = click.format_filename(name), 1
    with opened as file:
        for block in logs.blocks(cast(io.BufferedReader, file)):
            if hits := list(matcher.hits(block)):
                yield [MatchedLine(shown, first + n, text, matches) for n, text, matches in hits]
            first += block.count("\n") + 1


def _for_people(found: MatchedLine) -> str:
    reasons = "; ".join(map(_reason, found.matches))
    return printable(f"{found.file}:{found.line}: [{reasons}] {found.text}")


def _reason(match: Match) -> str:
    facts = (
        "is listed" if match.listed_as == match.value else f"is in {match.listed_as}",
        match.category,
        f"reputation {match.reputation}",
        f"last seen {match.last_seen[:10]}",
        match.tlp != "clear" and f"TLP:{match.tlp.upper()}",
    )
    return f"{match.value} {', '.join(fact for fact in facts if fact)}"
