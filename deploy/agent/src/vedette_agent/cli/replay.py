"""The command vedette-agent replay."""

import click


@click.command()
def replay() -> None:
    """Show what a log would have caused."""
