"""`vedette search`"""

import json
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, get_args

import click
from click.core import ParameterSource

from vedette_client import Vedette
from vedette_client.cli import times
from vedette_client.cli.connect import connect
from vedette_client.cli.lists import Row
from vedette_client.cli.output import print_table, say, warn
from vedette_schema.indicators import IndicatorType, InvalidIndicator, identify
from vedette_schema.intel import Category, Ioc, Status
from vedette_schema.search import ExportFormat, IocFilter

HEADINGS = ("Type", "Reputation", "Standing", "TLP", "Category", "Source", "Last seen", "Value")
_LARGEST_PAGE = 200
_WHEN: dict[str, Any] = {"metavar": "WHEN", "callback": times.past}


def _one_of(words: Any, *more: str) -> click.Choice[str]:
    return click.Choice([*more, *get_args(words)], case_sensitive=False)


@click.command()
@click.argument("q", metavar="[TEXT]", required=False)
@click.option("--within", metavar="RANGE|DOMAIN", help="Only what lies inside it.")
@click.option("--type", type=_one_of(IndicatorType))
@click.option("--tag")
@click.option("--malware", metavar="FAMILY")
@click.option("--country", metavar="CODE", help="Such as NL.")
@click.option("--asn", metavar="NUMBER")
@click.option("--import", "import_", metavar="ID|NAME")
@click.option("--campaign", metavar="ID|NAME")
@click.option("--source")
@click.option("--category", type=_one_of(Category))
@click.option("--status", type=_one_of(Status))
@click.option("--listed/--not-listed", default=None, help="By its own evidence.")
@click.option("--min-reputation", type=click.IntRange(0, 100))
@click.option("--max-reputation", type=click.IntRange(0, 100))
@click.option("--first-seen-after", **_WHEN, help="Such as 7d, or a local time.")
@click.option("--first-seen-before", **_WHEN)
@click.option("--last-seen-after", **_WHEN)
@click.option("--last-seen-before", **_WHEN)
@click.option("--updated-after", "since", **_WHEN)
@click.option("--format", type=_one_of(ExportFormat, "table"), default="table", show_default=True)
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    help="The most rows of a table, or 0 for all. Other formats have every match.",
)
def search(format: ExportFormat | Literal["table"], limit: int, **filters: Any) -> None:
    """Find indicators, or export them.

    TEXT is part of a value, or of a tag, family, title or comment. A range finds what is in it.
    """
    source = click.get_current_context().get_parameter_source("limit")
    if format != "table" and source is not ParameterSource.DEFAULT:
        raise click.UsageError(f"--limit is for tables. --format {format} has every match.")
    # The API ignores an empty filter, so an unset shell variable would export everything.
    for name, value in filters.items():
        if isinstance(value, str) and not (value.strip() and value.isprintable()):
            option = "TEXT" if name == "q" else f"--{name.rstrip('_')}"
            raise click.BadParameter("is empty, or cannot be printed", param_hint=option)
    wanted = IocFilter(**filters)
    with connect() as vedette:
        if format == "table":
            _print_matches(vedette, wanted, limit)
        else:
            for piece in vedette.search.export(wanted, format):
                click.echo(_harmless(piece).encode(), nl=False)


def _is_range(text: str) -> bool:
    with suppress(InvalidIndicator):
        return identify(text).is_range
    return False


def _print_matches(vedette: Vedette, wanted: IocFilter, limit: int) -> None:
    found: Iterable[Ioc]
    if 0 < limit <= _LARGEST_PAGE:
        page = vedette.search.page(wanted, limit=limit)
        found, total, is_bound = page.data, page.pagination.total, page.pagination.at_least is True
    else:
        found = list(islice(vedette.search.all(wanted), limit + 1 if limit else None))
        total, is_bound = len(found), True
    if rows := [_row(each) for each in islice(found, limit or None)]:
        print_table(HEADINGS, rows)
    else:
        say("No indicator matches.")
        if name := wanted.malware or wanted.tag:
            warn(f"Tags, titles and comments may still name it: vedette search {shlex.quote(name)}")
        elif wanted.q and re.search(r"[\s*]", wanted.q):
            warn("TEXT is sought as it stands. Leave out blanks and *, or give a range.")
    if total > len(rows):
        matches = f"over {total - 1:,}" if is_bound else f"{total:,}"
        warn(f"These are {len(rows):,} of {matches} matches. --limit 0 shows all.")
    if wanted.within:
        _name_cover(vedette, wanted.within)
    elif wanted.q and _is_range(wanted.q):
        _name_cover(vedette, wanted.q)


def _name_cover(vedette: Vedette, within: str) -> None:
    """A wider entry is not within it, but whoever asks about the range will want to know."""
    with suppress(InvalidIndicator):  # a top-level domain, which nothing covers
        answer = vedette.intel.lookup(identify(within).value)
        if answer.covered_by:
            warn(f"All of {answer.value} is covered by the entry {answer.covered_by}.")


def _row(ioc: Ioc) -> Row:
    standing = "listed" if ioc.listed else "unlisted" if ioc.status == "active" else ioc.status
    return (
        *(ioc.type, ioc.reputation, standing, ioc.tlp, ioc.category, ioc.source),
        *(times.local(ioc.last_seen), ioc.value),
    )


def _harmless(text: str) -> str:
    """What could drive a terminal is escaped in JSON's way."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)
