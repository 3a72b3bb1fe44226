"""Asking before something that cannot be undone."""

import sys

import click

from vedette_client.cli.output import printable

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask, even on a terminal.")


def confirm(question: str, yes: bool) -> None:
    """Only a person at a terminal is asked, so that a script never waits."""
    if not yes and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        click.confirm(printable(question), abort=True, err=True)
