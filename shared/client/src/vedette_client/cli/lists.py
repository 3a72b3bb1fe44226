"""What the verbs that list things have in common."""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

import click

from vedette_client.cli.output import print_table, say, warn
from vedette_schema.wire import Wire, encode

W = TypeVar("W", bound=Wire)
Row = Sequence[str | int | None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
org_option = click.option("--org", help="The organisation, if an operator means another one.")
org_filter = click.option("--org", help="Only this organisation's. An operator sees them all.")


class ListingGroup(click.Group):
    """A group that runs the command named `default` when it is given none."""

    def __init__(self, *args: Any, default: str = "list", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.subcommand_metavar = "[COMMAND] [ARGS]..."
        self._default = default

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        # While the shell completes a word, the commands must still be offered.
        if is_bare and (args or not ctx.resilient_parsing):
            args = [self._default, *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each.get_help_record(ctx) for each in self.commands[self._default].params)
        with formatter.section(f"Options of {self._default}, the default command"):
            formatter.write_dl([each for each in options if each])
        self.format_commands(ctx, formatter)


def print_json(item: Wire) -> None:
    click.echo(json_line(item))


def json_line(item: Wire) -> str:
    """One line, as the API gives it. What could drive a terminal is escaped in JSON's way."""
    text = encode(item).decode()
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(char: str) -> str:
    return char if char.isprintable() else json.dumps(char)[1:-1]


def print_list(
    items: Iterable[W],
    as_json: bool,
    headings: Sequence[str],
    row: Callable[[W], Row],
    empty: str,
    *,
    name_orgs: bool = True,
) -> None:
    """JSON lines, a table, or the sentence `empty`. Organisations are named if they differ."""
    if as_json:
        for item in items:
            print_json(item)
    elif not (found := list(items)):
        say(empty)
    elif name_orgs and len(set(orgs := [getattr(each, "org_id", None) for each in found])) > 1:
        rows = ((*row(each), org) for each, org in zip(found, orgs, strict=True))
        print_table((*headings, "Organisation"), rows)
    else:
        print_table(headings, map(row, found))


def limit_option(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    described = f"The most to show, or 0 for all.  [default: {default}; with --json, all]"

    def choose(context: click.Context, _: click.Parameter, given: int | None) -> int:
        return given if given is not None else 0 if context.params.get("as_json") else default

    return click.option("--limit", "-n", type=click.IntRange(0), callback=choose, help=described)


def newest(items: Iterable[W], limit: int) -> Iterable[W]:
    """The first `limit` items, with a note on standard error if there are more."""
    remaining = iter(items)
    yield from islice(remaining, limit or None)
    if next(remaining, None) is not None:
        note = f"These are the newest {limit:,}. --limit 0 shows all."
        click.get_current_context().call_on_close(lambda: warn(note))
