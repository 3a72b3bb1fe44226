"""Printing for people. Control characters are escaped, so that no data can drive the terminal."""

from collections.abc import Iterable, Sequence

import click
from rich.cells import cell_len


def printable(text: str) -> str:
    """`text` with terminal escapes, line breaks and direction marks spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class Failure(click.ClickException):
    """Ends the command with an error whose text may come from a file or a server."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def say(text: str) -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int | None]]) -> None:
    """One line a row and nothing cut, so that a value can be copied or found with grep."""
    body = list(rows)
    cells = [list(headings), *([_cell(value) for value in row] for row in body)]
    for column in range(len(headings)):
        width = max(cell_len(row[column]) for row in cells)
        numeric = any(isinstance(row[column], int) for row in body)
        for row in cells:
            padding = " " * (width - cell_len(row[column]))
            row[column] = padding + row[column] if numeric else row[column] + padding
    heading, *lines = ("  ".join(row).rstrip() for row in cells)
    click.secho(heading, bold=True)
    for line in lines:
        click.echo(line)


def _cell(value: str | int | None) -> str:
    return f"{value:,}" if isinstance(value, int) else printable(value or "-")
