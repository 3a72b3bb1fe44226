from pathlib import Path

import click
import psycopg

from vedette_local import backups
from vedette_local.cli import folder_option
from vedette_local.errors import LocalError
from vedette_local.folder import Folder

_FAILURES = (LocalError, OSError, psycopg.Error)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@folder_option
def backup(file: Path, directory: Path) -> None:
    """Save all that vedette up holds to FILE, while it runs or not."""
    if not file.parent.is_dir():
        raise click.ClickException(f"There is no folder {file.parent}.")
    try:
        backups.back_up(Folder(directory), file)
    except _FAILURES as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Saved {file}. It holds the operator's credentials, so keep it private.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@folder_option
@click.option("--replace", is_flag=True, help="Discard what the folder holds now.")
def restore(file: Path, directory: Path, replace: bool) -> None:
    """Load a backup into a new folder, or into that of a stopped vedette up."""
    folder = Folder(directory)
    try:
        backups.restore(folder, file, replace=replace)
    except _FAILURES as error:
        raise click.ClickException(str(error)) from error
    click.echo(
        f"Restored into {folder.path}. Start it with vedette up.\n"
        "Keys, sessions and passwords are as they were then: revoke again what you revoked since."
    )
