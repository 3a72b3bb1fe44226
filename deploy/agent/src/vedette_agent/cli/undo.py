"""The command vedette-agent undo."""

import click


@click.command()
def undo() -> None:
    """Restore a quarantined file, or end an isolation."""
